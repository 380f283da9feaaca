experiments:
  - rocket-recipe

defaults:
  compress: true
  alpha: 0.05
  libraries: [rocketsim]
  tracking:
    wandb: offline

experiments:
  - rocket-stagnation

defaults:
  alpha: 0.05
  libraries: [rocketsim]
  tracking:
    wandb: offline

experiments:
  - rocket-drills

# Options of the study's own stage: `python -m rlrepro.studies.rocket mechanics --help`.
mechanics:
  trials: 200

defaults:
  compress: true
  alpha: 0.05
  libraries: [rocketsim]
  tracking:
    wandb: offline

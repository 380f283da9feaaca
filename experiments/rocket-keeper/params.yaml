experiments:
  - rocket-keeper

# Options of the study's own stage: `python -m rlrepro.studies.rocket tournament --help`.
tournament:
  checkpoints: 10
  kickoffs: 8
  final-kickoffs: 25
  seconds: 60
  overtime: 30

defaults:
  compress: true
  alpha: 0.05
  libraries: [rocketsim]
  tracking:
    wandb: offline

experiments:
  - rocket-league

# Options of the study's own stage: `python -m rlrepro.studies.rocket tournament --help`.
tournament:
  checkpoints: 3
  kickoffs: 2
  final-kickoffs: 10
  seconds: 60
  overtime: 30

defaults:
  compress: true
  alpha: 0.05
  libraries: [rocketsim]
  tracking:
    wandb: offline

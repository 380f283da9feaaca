experiments:
  - rocket

# Options of the study's own stages: `python -m rlrepro.studies.rocket --help`.
mechanics:
  trials: 200
tournament:
  checkpoints: 4
  kickoffs: 2
  final-kickoffs: 12
  seconds: 60
  overtime: 30

defaults:
  alpha: 0.05
  tracking:
    wandb: offline

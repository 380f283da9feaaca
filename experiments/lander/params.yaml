# The experiments that `dvc repro experiments/lander/dvc.yaml` runs.
experiments:
  - lander-discount
  - lander-wind

# Any key of an experiment file. A file's own keys win.
defaults:
  compress: true
  alpha: 0.05
  tracking:
    wandb: offline

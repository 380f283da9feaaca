# The experiments that `dvc repro experiments/tuning/dvc.yaml` runs.
experiments:
  - tuning-suite

# Any key of an experiment file. A file's own keys win.
defaults:
  compress: true
  alpha: 0.05
  # Hundreds of short runs would take longer to publish than to train.
  tracking: {wandb: disabled, tensorboard: false}

# The experiments that `dvc repro experiments/engines/dvc.yaml` runs.
experiments:
  - engines-cartpole
  - engines-pendulum
  - engines-simulator

# Any key of an experiment file. A file's own keys win.
defaults:
  compress: true
  alpha: 0.05
  # Hundreds of short runs would take longer to publish than to train.
  tracking: {wandb: disabled, tensorboard: false}

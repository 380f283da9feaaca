# The experiments that `dvc repro experiments/mujoco/dvc.yaml` runs.
experiments:
  - mujoco-hopper

# Any key of an experiment file. A file's own keys win.
defaults:
  compress: true
  alpha: 0.05
  tracking:
    wandb: offline

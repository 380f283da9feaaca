# The experiments that `dvc repro` runs, each experiments/NAME.yaml. `rlrepro add FILE` lists one.
experiments:
  - lander-tuned

# Files in experiments/ that are left out on purpose.
outside:
  - cartpole

# Any key of an experiment file. A file's own keys win.
defaults:
  compress: true
  alpha: 0.05
  tracking:
    wandb: offline

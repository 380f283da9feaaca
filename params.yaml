# The experiments that `dvc repro` runs, each experiments/NAME.yaml. `rlrepro add FILE` lists one.
experiments:
  - lander-recipe
  - lander-discount
  - lander-wind

# Files in experiments/ that are left out on purpose.
outside:
  - cartpole

# Any key of an experiment file. A file's own keys win.
defaults:
  alpha: 0.05
  tracking:
    wandb: offline

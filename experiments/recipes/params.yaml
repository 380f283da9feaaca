# The experiments that `dvc repro experiments/recipes/dvc.yaml` runs.
experiments:
  - recipes-long
  - recipes-tuned

# Any key of an experiment file. A file's own keys win.
defaults:
  compress: true
  alpha: 0.05

"""Test episodes, videos and the tables of `results/`, and readers of other tools' logs."""

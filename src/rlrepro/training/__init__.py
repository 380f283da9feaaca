"""One run: its loop, logs, checkpoints and guards."""

"""Progress, notifications, W&B and TensorBoard. Reads the store and never changes a run."""

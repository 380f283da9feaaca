"""Learning with MLP policies in compiled kernels, which keep the rules of `training.kernels`."""

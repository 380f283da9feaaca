"""One run: the loop, its environments, engines, simulators and kernels."""

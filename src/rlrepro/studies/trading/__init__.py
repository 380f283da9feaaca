"""A policy that takes or skips trade setups, advised by a regime engine and a risk ensemble."""

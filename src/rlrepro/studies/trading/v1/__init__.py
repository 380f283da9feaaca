"""The study on `Setups-v1`: each seed has its own advisers, and walks forward."""

"""The stock engine, which runs Stable-Baselines3's own code."""

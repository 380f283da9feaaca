"""The ways to collect steps and update weights."""

"""Seeded episodes, the result tables made from them, and videos."""

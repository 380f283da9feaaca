"""For environments that draw their own video frames."""

from rlrepro.results.videos import font

__all__ = ["font"]

"""Documents from figures and numbers."""

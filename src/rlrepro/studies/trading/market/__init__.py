"""Five-minute bars: fetched, read from an export, or simulated."""

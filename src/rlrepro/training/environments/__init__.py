"""Building, stepping, shaping, normalising and replaying environments. Imports no torch."""

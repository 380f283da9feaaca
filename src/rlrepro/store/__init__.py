"""The run store: keys, stored runs, their provenance, and migrations."""

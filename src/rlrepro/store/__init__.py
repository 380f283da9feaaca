"""The run store: keys, stored runs and their provenance."""

"""What to run: the schema, composition, presets and seed derivation. Imports no torch."""

"""The run store, provenance, and execution on this machine or a cluster."""

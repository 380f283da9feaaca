"""What a run really reads of the project, beyond what its key covers."""

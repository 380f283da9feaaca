"""Other programs as arms: running one, reading its logs, and taking its score."""

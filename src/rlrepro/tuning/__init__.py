"""Hyperparameter search: proposing trials, scoring them, and writing down what was found."""

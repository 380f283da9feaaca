"""Settings of your own, read and checked as those of an experiment file are."""

from rlrepro.errors import suggestion
from rlrepro.experiments.documents import read_mapping
from rlrepro.experiments.fields import (
    AnyCase,
    Count,
    NonNegative,
    Number,
    Positive,
    Record,
    Whole,
    safe_name,
)
from rlrepro.experiments.imports import imported
from rlrepro.experiments.messages import validated

__all__ = [
    "AnyCase",
    "Count",
    "NonNegative",
    "Number",
    "Positive",
    "Record",
    "Whole",
    "imported",
    "read_mapping",
    "safe_name",
    "suggestion",
    "validated",
]

"""The part that the study adds to a report, made from committed tables."""

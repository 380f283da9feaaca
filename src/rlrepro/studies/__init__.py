"""Worked studies, each an optional extra that uses only what an outside user could."""

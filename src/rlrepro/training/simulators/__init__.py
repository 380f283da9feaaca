"""Compiled simulators, which step all of a run's copies side by side.

`catalogue`, `interface` and `classic` import no numba, so that planning can use them.
"""

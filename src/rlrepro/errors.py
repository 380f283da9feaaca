"""The errors that a user is meant to read. Anything else that is raised is a bug."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """A file, setting or argument is wrong, and nothing was trained. Exit status 2."""


class RunError(RuntimeError):
    """A run or a check failed. Finished work is kept. Exit status 1."""


class RevisionError(RuntimeError):
    """One side of a check cannot run. Exit status 125, at which `git bisect` skips the commit."""


class EnvironmentFaultError(RunError):
    """The environment raised, or returned something that cannot be learned from."""


class SpentError(RunError):
    """A worker holds too much of an earlier run. A new one can take the call."""


class DivergedError(ArithmeticError):
    """The named quantity of the agent is not finite. The run ends, and counts as a result."""


def suggestion(word: object, choices: Iterable[str]) -> str:
    """Say what to write instead of `word`.

    >>> suggestion("gama", ["gamma", "tau"])
    "did you mean 'gamma'?"
    >>> suggestion("x", ["gamma", "tau"])
    'choose from gamma, tau'
    """
    known = {choice.lower(): choice for choice in choices}
    if close := difflib.get_close_matches(str(word).lower(), known, n=1):
        return f"did you mean {known[close[0]]!r}?"
    return f"choose from {', '.join(sorted(known.values()))}" if known else "there are none"

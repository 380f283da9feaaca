"""What a user says about their files, to settle what the files leave in doubt."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field

from rlrepro.errors import InputError, suggestion
from rlrepro.results.readers.headings import key

COLUMN_ROLES = ("arm", "task", "seed", "episode", "step", "score", "ignore")
ROW_ROLES = ("run", "ignore")


@dataclass(frozen=True)
class Pairs:
    """The values of a repeatable option `NAME=VALUE`. It remembers which names were asked for."""

    option: str
    given: tuple[tuple[str, str], ...] = ()
    asked: set[str] = field(default_factory=set, compare=False)

    def values(self, name: str) -> list[str]:
        if not self.given:
            return []
        self.asked.add(name)
        return [value for given, value in self.given if _same(given, name)]

    def get(self, name: str) -> str | None:
        return next(reversed(self.values(name)), None)

    def refuse_unused(self) -> None:
        """A misspelt name would otherwise change nothing, in silence."""
        for given, value in self.given:
            if not any(_same(given, name) for name in self.asked):
                close = suggestion(given, sorted(self.asked)[:50])
                raise InputError(f"{option(self.option, given, value)} fits no file; {close}")


@dataclass(frozen=True)
class Hints:
    last: int | None = None  # episodes that score a run; 0 for all
    columns: Pairs = field(default_factory=lambda: Pairs("--column"))
    rows: Pairs = field(default_factory=lambda: Pairs("--row"))
    where: Pairs = field(default_factory=lambda: Pairs("--where"))
    across: str | None = None  # what several columns of scores are: arms, seeds, tasks or steps
    header: int | None = None  # its line; 0 if there is none
    decimal: str | None = None  # point or comma
    layout: str | None = None  # what the parts of a path are

    def refuse_unused(self) -> None:
        for pairs in (self.columns, self.rows, self.where):
            pairs.refuse_unused()

    def arguments(self) -> list[str]:
        """The options that give these hints."""
        parts = []
        for name in ("last", "across", "header", "decimal", "layout"):
            if (value := getattr(self, name)) is not None:
                parts += [f"--{name}", str(value)]
        for pairs in (self.columns, self.rows, self.where):
            parts += [part for pair in pairs.given for part in (pairs.option, "=".join(pair))]
        return parts


def parse_hints(
    last: int | None = None,
    column: Sequence[str] = (),
    row: Sequence[str] = (),
    where: Sequence[str] = (),
    across: str | None = None,
    header: int | None = None,
    decimal: str | None = None,
    layout: str | None = None,
) -> Hints:
    return Hints(
        last,
        _pairs("--column", column, COLUMN_ROLES),
        _pairs("--row", row, ROW_ROLES),
        _pairs("--where", where),
        across and _choice("--across", across, ("arms", "seeds", "tasks", "steps")),
        header,
        decimal and _choice("--decimal", decimal, ("point", "comma")),
        layout,
    )


def option(flag: str, name: str, value: str) -> str:
    """As it is typed in a shell.

    >>> option("--row", "Std Dev", "ignore")
    "--row 'Std Dev=ignore'"
    """
    return f"{flag} {shlex.quote(f'{name}={value}')}"


def _same(given: str, name: str) -> bool:
    """Case and punctuation do not matter, except in numbers, where 0.1 is not 01."""
    if any(map(str.isalpha, name)):
        return key(given) == key(name)
    return given == name


def _pairs(flag: str, texts: Sequence[str], choices: Sequence[str] = ()) -> Pairs:
    given = []
    for text in texts:
        name, sign, value = text.rpartition("=") if choices else text.partition("=")
        if not sign or not name.strip():
            raise InputError(f"{flag} {text}: write NAME={'|'.join(choices) or 'VALUE'}")
        given.append((name.strip(), _choice(flag, value, choices) if choices else value.strip()))
    return Pairs(flag, tuple(given))


def _choice(flag: str, value: str, choices: Sequence[str]) -> str:
    if (chosen := value.strip().lower()) not in choices:
        raise InputError(f"{flag} does not take {value!r}; {suggestion(value, choices)}")
    return chosen

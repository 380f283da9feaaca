"""What `rlrepro check` found, for the terminal and for a pull request."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rlrepro.formatting import count, listing

MAX_LISTED = 8
_GRAVEST_FIRST = ("worse", "undecided", "better", "no worse", "identical")


@dataclass(frozen=True)
class Finding:
    """Of one arm on one task."""

    name: str
    verdict: str  # identical, better, no worse, worse or undecided
    evidence: str
    differs: Sequence[str] = ()
    cautions: Sequence[str] = ()
    old: float | None = None  # the median scores
    new: float | None = None
    difference: float | None = None
    interval: tuple[float, float] | None = None
    margin: float | None = None
    seeds: int = 0


@dataclass(frozen=True)
class Checked:
    experiment: str
    against: str
    commit: str
    findings: Sequence[Finding]
    files: Sequence[str] = ()  # all that differ, whether or not a run depends on them
    notes: Sequence[str] = ()

    def named(self, verdict: str) -> list[str]:
        return [finding.name for finding in self.findings if finding.verdict == verdict]

    @property
    def headline(self) -> str:
        commit = "" if self.commit.startswith(self.against) else f" ({self.commit[:10]})"
        parts = [
            f"{listing(names, MAX_LISTED)} {'is' if len(names) == 1 else 'are'} {verdict}"
            for verdict in _GRAVEST_FIRST
            if (names := self.named(verdict))
        ]
        return f"{self.experiment} against {self.against}{commit}: {'; '.join(parts)}."

    @property
    def remarks(self) -> list[str]:
        files = f"{count(len(self.files), 'changed file')}: {listing(self.files, MAX_LISTED)}."
        return [*self.notes, *([files] if self.files else [])]


def _change(found: Finding) -> str:
    span = " ({:+.4g} to {:+.4g})".format(*found.interval) if found.interval else ""
    return "" if found.difference is None else f"{found.difference:+.4g}{span}"


def _details(found: Finding) -> list[str]:
    shown, more = found.differs[:MAX_LISTED], len(found.differs) - MAX_LISTED
    differs = f"What differs: {'; '.join(shown)}" + f"; and {more} more" * (more > 0) + "."
    cautions = [f"Caution: {caution}" for caution in found.cautions]
    return [found.evidence, *([differs] if shown else []), *cautions]


def as_text(checked: Checked) -> str:
    lines = []
    for found in checked.findings:
        lines.append(f"{found.name}: {found.verdict}")
        if found.difference is not None:
            lines.append(
                f"  The median return went from {found.old:.4g} to {found.new:.4g}. A typical run "
                f"changed by {_change(found)}, against a margin of {found.margin:.3g}."
            )
        lines += (f"  {line}" for line in _details(found))
    return "\n".join(["", *lines, *checked.remarks, "", checked.headline])


def _plain(text: str) -> str:
    """Names and messages stay text, and mention nobody."""
    return re.sub(r"([\\`*_\[\]<>|~&$#@])", r"\\\1", " ".join(text.split())).replace(
        "@", "@&#8203;"
    )


def as_markdown(checked: Checked) -> str:
    rows = [
        ["Arm", "Verdict", "Old return", "New return", "Change (interval)", "Margin", "Seeds"],
        ["---", "---", *["--:"] * 5],
    ]
    for found in checked.findings:
        old, new, margin = (
            "" if value is None else f"{value:.4g}"
            for value in (found.old, found.new, found.margin)
        )
        verdict = "**worse**" if found.verdict == "worse" else found.verdict
        rows.append(
            [_plain(found.name), verdict, old, new, _change(found), margin, f"{found.seeds}"]
        )
    details = [f"{found.name}: {' '.join(_details(found))}" for found in checked.findings]
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    listed = "\n".join(f"- {_plain(line)}" for line in (*details, *checked.remarks))
    return f"### {_plain(checked.headline)}\n\n{table}\n\n{listed}\n"


def failure_as_markdown(experiment: str, against: str, reason: str) -> str:
    return f"### {_plain(f'{experiment} against {against}: not checked.')}\n\n{_plain(reason)}\n"

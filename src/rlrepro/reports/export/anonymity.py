"""What identifies the authors, for blind review. It is taken out of prose, and found elsewhere."""

import getpass
import platform
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rlrepro.store.provenance import git

BLANK = "anonymous"
_EMAIL = (
    r"(?<![\w.%+-])(?!git@)[\w.%+-]{1,64}@(?!self\.)(?:[A-Za-z0-9-]+\.)+"
    r"(?i:[a-z]{2}|com|org|net|edu|gov|mil|int|info|dev|app|tech|xyz|email|example|invalid|test)\b"
)
_END = r"[^\s\"'`<>,;)\]}\\]"  # of an address or a path
_URL = rf"(?:\b[a-z][a-z+]{{1,12}}://|\bgit@|\b(?=git(?:hub|lab)\.com/)){_END}+"
_FORGES = r"git|bitbucket|codeberg|huggingface|wandb|overleaf|dagshub|^ssh|^s3|^gs|^file|@"
_HOME = rf"(?<![\w./-])(?:/(?:home|Users)/{_END}+|[A-Za-z]:(?:\\\\?|/)Users[^\s\"'`]+)"
_CREDIT = r"(?i:\b(?:authors?|maintainers?|contact|affiliation)\s*:|\bcopyright\b|©|\bwritten by\b)"
_CREDITED = rf"(?:{_CREDIT}|__author__)(?:[^\w\n]|\d|\(c\))*([A-Z][a-z]+(?: [A-Z][\w.'-]+)+)"
_NO_ONES = {"root", "user", "admin", "ubuntu", "runner", "localhost", "test", "main", "git", "the"}
_SHORTEST_IN_BINARY = 6  # characters; shorter words turn up by chance


@dataclass(frozen=True)
class Identity:
    phrases: frozenset[str]  # full names, e-mail addresses, and repositories as OWNER/NAME
    words: frozenset[str]  # parts of names, logins, hosts and owners

    @cached_property
    def _phrase(self) -> re.Pattern[str]:
        return _any_of(self.phrases, re.IGNORECASE)

    @cached_property
    def _word(self) -> re.Pattern[str]:
        return _any_of(self.words)

    def prose(self, text: str) -> str:
        """A question, a note or a claim, on which no run depends."""
        text = re.sub(_URL, self._link, text)
        text = self._phrase.sub(BLANK, re.sub(f"{_EMAIL}|{_HOME}", BLANK, text))
        text = re.sub(rf"({_CREDIT})[ \t]*(?:[^\n\"']|'(?=\w))+", rf"\1 {BLANK}", text)
        return self._word.sub(BLANK, text)

    def names_in(self, text: str, is_binary: bool = False) -> Iterator[tuple[int, str]]:
        """Each full name and address, with where it starts."""
        # Binary data puts nothing between one text and the next.
        phrase = re.compile(_choices(self.phrases), re.IGNORECASE) if is_binary else self._phrase
        found = list(phrase.finditer(text))
        if not is_binary:
            found += re.finditer(f"{_EMAIL}|{_HOME}", text)
            found += (url for url in re.finditer(_URL, text) if self._is_theirs(url[0]))
            yield from ((name.start(1), name[1]) for name in re.finditer(_CREDITED, text))
        yield from ((match.start(), match[0]) for match in found)

    def words_in(self, text: str, is_binary: bool = False) -> set[str]:
        """A surname or a login may as well be a name in the code."""
        shortest = _SHORTEST_IN_BINARY if is_binary else 0
        return {word for word in self._word.findall(text) if len(word) >= shortest}

    def _is_theirs(self, url: str) -> bool:
        return bool(re.search(self._word.pattern, url, re.IGNORECASE))

    def _link(self, url: re.Match[str]) -> str:
        telling = re.search(_FORGES, url[0]) or self._is_theirs(url[0])
        return f"https://{BLANK}.invalid" if telling else url[0]


def _choices(terms: Iterable[str]) -> str:
    ordered = sorted(terms, key=lambda term: (-len(term), term))
    return "|".join(r"[\s_.-]+".join(map(re.escape, term.split())) for term in ordered) or "(?!)"


def _any_of(terms: Iterable[str], flags: int = 0) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_])(?:{_choices(terms)})(?![^\W_])", flags)


def identity(folder: Path, others: Iterable[str] = ()) -> Identity:
    """Of everyone whom git or this machine names. `others` are further words, such as hosts."""
    asked = (
        ("log", "--all", "--format=%an%n%cn%n%ae%n%ce"),
        ("config", "user.name"),
        ("config", "user.email"),
    )
    people = {line.strip() for args in asked for line in (git(folder, *args) or "").splitlines()}
    words = {*others, platform.node(), Path.home().name}
    with suppress(KeyError, OSError):  # a user without a name, as in a container
        words.add(getpass.getuser())
    phrases = set()
    for person in people - {"GitHub", "noreply@github.com"}:
        parts = person.split()
        if "@" in person:
            phrases.add(person)
            words.add(person.partition("@")[0].rpartition("+")[2])
        elif len(parts) > 1:
            phrases |= {person, f"{parts[-1]}, {' '.join(parts[:-1])}"}
            words |= {part for part in parts if not part.islower()}
        else:
            words.add(person)
    for remote in (git(folder, "remote", "-v") or "").splitlines():
        address = remote.split("\t")[-1].rpartition(" (")[0].removesuffix(".git").rstrip("/")
        if re.match(r"\w+://|[\w.-]+(@[\w.-]+)?:[^/\\]", address):
            *_, owner, name = re.split("[/:]", address)
            phrases |= {address, f"{owner}/{name}"}
            words.add(owner)
    words |= {
        word.lower() for word in words if word.istitle() and " " not in word and len(word) > 5
    }
    kept = (word for word in words if len(word) > 2 and word.lower() not in _NO_ONES)
    return Identity(frozenset(phrases), frozenset(kept))

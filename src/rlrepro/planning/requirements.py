"""The libraries that rlrepro needs, as they are installed and as a project pins them."""

import importlib.metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

# This repository's pins, and those that `rlrepro init` writes.
LOCKS = (Path("requirements/constraints.txt"), Path("requirements.txt"))
_EVERYWHERE = [
    {"sys_platform": platform, "platform_system": system, "os_name": kind}
    | {"python_version": python, "python_full_version": f"{python}.0"}
    for platform, system, kind in [
        ("linux", "Linux", "posix"),
        ("darwin", "Darwin", "posix"),
        ("win32", "Windows", "nt"),
    ]
    for python in ("3.11", "3.12", "3.13")
]


def installed() -> dict[str, importlib.metadata.Distribution]:
    """By canonical name. Of two with one name, the one that an import finds."""
    found = reversed(list(importlib.metadata.distributions()))
    return {canonicalize_name(d.name): d for d in found if d.name}


def pins(lock: Path) -> list[Requirement]:
    """The lines of a requirements file that name a library for this platform."""
    found = []
    for line in lock.read_text(encoding="utf-8-sig", errors="replace").splitlines():
        try:
            pin = Requirement(line.partition(" #")[0].strip(" \\"))
        except InvalidRequirement:  # a comment, a hash or an option of pip's
            continue
        if pin.marker is None or pin.marker.evaluate():
            found.append(pin)
    return found


def needed() -> list[str]:
    """The libraries that rlrepro needs on every platform and Python.

    The rest, such as CUDA's, go with one build of a library, so pip must choose them where it
    installs. It is empty where rlrepro runs from a source folder without being installed.
    """
    present = installed()
    visits = [("rlrepro", "")]
    for parent, extra in visits:  # grows as the libraries name further ones
        lines = present[parent].requires if parent in present else None
        for requirement in map(Requirement, lines or ()):
            name, marker = canonicalize_name(requirement.name), requirement.marker
            if not marker or all(marker.evaluate(on | {"extra": extra}) for on in _EVERYWHERE):
                visits += [(name, e) for e in ("", *requirement.extras) if (name, e) not in visits]
    return sorted({name for name, _ in visits} - {"rlrepro"})


def frozen() -> list[str]:
    """Requirement lines for what is needed, without labels such as `+cpu` that PyPI lacks."""
    present = installed()
    return [f"{n}=={present[n].version.partition('+')[0]}" for n in needed() if n in present]

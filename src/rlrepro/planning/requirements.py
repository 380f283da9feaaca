"""The libraries that rlrepro needs, as they are installed and as a project pins them."""

import importlib.metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

# This repository's pins, and those that `rlrepro init` writes.
LOCKS = (Path("requirements/constraints.txt"), Path("requirements.txt"))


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


def needed() -> dict[str, str]:
    """Each library that rlrepro needs here, with its platform's marker or else "".

    It is empty where rlrepro runs from a source folder without being installed.
    """
    present = installed()
    markers: dict[str, str] = {}
    visits = [("rlrepro", "")]
    for parent, extra in visits:  # grows as the libraries name further ones
        lines = present[parent].requires if parent in present else None
        for requirement in map(Requirement, lines or ()):
            if requirement.marker and not requirement.marker.evaluate({"extra": extra}):
                continue
            name, marker = canonicalize_name(requirement.name), str(requirement.marker or "")
            if markers.get(name) != "":
                markers[name] = "" if "extra" in marker else marker
            visits += [(name, e) for e in ("", *requirement.extras) if (name, e) not in visits]
    return dict(sorted(markers.items()))


def frozen() -> list[str]:
    """Requirement lines for what is needed, without labels such as `+cpu` that PyPI lacks."""
    present = installed()
    return [
        f"{name}=={present[name].version.partition('+')[0]}" + (f" ; {marker}" if marker else "")
        for name, marker in needed().items()
        if name in present
    ]

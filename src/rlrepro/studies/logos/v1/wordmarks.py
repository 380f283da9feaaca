"""Real logos in colour with lettering, from Gil Barbara's SVG Logos (CC0).

No Python package holds them, so npm downloads one pinned release, once.
"""

import json
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from rlrepro import InputError
from rlrepro.toolkit.files import file_digest, state_folder, write_atomically

PACKAGE = "@iconify-json/logos@1.2.19"
SHA256 = "1e8907c088bbf02eab8ee1b28f37e68ef22c380f2fb579ff99736b8ce5abf13a"
_WITHOUT = "or take `wordmark` out of logos.counts"


def collection() -> dict[str, dict[str, Any]]:
    """Each logo's `body`, which is SVG markup, and its `left`, `top`, `width` and `height`."""
    archive = state_folder(Path.cwd()) / "logos" / f"{SHA256[:16]}.tgz"
    if not archive.is_file():
        _download(archive)
    with tarfile.open(archive) as files:
        member = files.extractfile("package/icons.json")
        assert member is not None
        document = json.load(member)
    box = {"left": 0, "top": 0, "width": document["width"], "height": document["height"]}
    return {name: box | logo for name, logo in document["icons"].items() if not logo.get("hidden")}


def _download(archive: Path) -> None:
    if not (npm := shutil.which("npm")):
        raise InputError(f"the wordmarks are downloaded by npm; install Node.js, {_WITHOUT}")
    with tempfile.TemporaryDirectory() as folder:
        command = [npm, "pack", "--ignore-scripts", "--no-update-notifier", PACKAGE]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode:
            raise InputError(f"npm cannot download {PACKAGE}; try again, {_WITHOUT}\n{done.stderr}")
        (packed,) = Path(folder).glob("*.tgz")
        if file_digest(packed) != SHA256:
            raise InputError(f"npm's {PACKAGE} is not the pinned file; check npm's registry")
        write_atomically(archive, packed.read_bytes())

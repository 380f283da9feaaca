"""rlrepro itself and its libraries' versions, for a reviewer who has neither."""

import importlib.metadata
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import rlrepro
from rlrepro.experiments.sources import files_under

FOLDER = "rlrepro-source"
_PACKAGE = Path(rlrepro.__file__).parent
_PROJECT = """\
[build-system]
requires = ["setuptools>=77"]
build-backend = "setuptools.build_meta"

[project]
name = "rlrepro"
version = {version}
license = "MIT"
requires-python = ">=3.11,<3.14"
scripts = {{ rlrepro = "rlrepro.cli:main" }}

[tool.setuptools]
packages = {{ find = {{ include = ["rlrepro*"] }} }}
package-data = {{ rlrepro = ["**/*"] }}
"""


def harness_files() -> dict[str, str | Path]:
    """The package as a folder that pip installs. `versions.txt` brings its libraries."""
    files: dict[str, str | Path] = {
        f"{FOLDER}/rlrepro/{file.relative_to(_PACKAGE).as_posix()}": file
        for file in files_under(_PACKAGE)
    }
    files[f"{FOLDER}/pyproject.toml"] = _PROJECT.format(version=json.dumps(rlrepro.__version__))
    for distribution in importlib.metadata.distributions(name="rlrepro"):
        if licence := distribution.read_text("licenses/LICENSE"):
            files[f"{FOLDER}/LICENSE"] = licence
    return files


def versions(installed: Sequence[str], used: Mapping[str, str]) -> str:
    """A requirements file. The versions that runs `used` win over the `installed` lines."""
    lines = {canonicalize_name(Requirement(line).name): line for line in installed}
    for name, version in used.items():
        lines[canonicalize_name(name)] = f"{canonicalize_name(name)}=={version}"
    header = (
        "# The libraries that the runs used, and the rest as installed when this was exported.\n"
    )
    return header + "".join(f"{lines[name]}\n" for name in sorted(lines))

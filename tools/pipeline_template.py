"""Write the dvc.yaml of `rlrepro init` from this repository's. A test fails while they differ."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TEMPLATE = ROOT / "src" / "rlrepro" / "templates" / "dvc.yaml.in"
HEAD = """\
# One stage per step and experiment in params.yaml.
# After upgrading rlrepro, run `dvc repro --force`: runs that it leaves unchanged are not retrained.
"""


def template() -> str:
    """The same stages, on an installed rlrepro in place of the one in src/."""
    text = (ROOT / "dvc.yaml").read_text(encoding="utf-8")
    text = re.sub(r"(?m)^ +- src/.*\n", "", text[text.index("stages:\n") :])
    text = text.replace("python src rlrepro", "python -m rlrepro")
    own_files = "- docking.py\n        - requirements.txt"
    return HEAD + text.replace("- requirements/constraints.txt", own_files)


if __name__ == "__main__":
    TEMPLATE.write_text(template(), encoding="utf-8", newline="\n")

"""Create .venv with rlrepro, every extra and the locked libraries. `make install` runs this."""

import platform
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"


def main() -> int:
    if not (3, 11) <= sys.version_info[:2] <= (3, 13):
        sys.exit(
            f"rlrepro needs Python 3.11, 3.12 or 3.13, and {sys.executable} is "
            f"{platform.python_version()}. Name another, as in `make install PYTHON=python3.12`."
        )
    import tomllib  # new in 3.11, so it comes after the check

    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = ",".join(project["optional-dependencies"])
    scripts = Path(sysconfig.get_path("scripts", "venv", {"base": str(VENV)}))
    if not any(scripts.glob("pip*")):
        venv.main([str(VENV)])
    # As constraints, the pins let pip take a CPU build of torch where one is on offer.
    install = ["install", "-c", "requirements/constraints.txt", "-e", f".[{extras}]"]
    return subprocess.call([scripts / "python", "-m", "pip", *install], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main())

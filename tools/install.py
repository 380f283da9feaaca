"""Create .venv with rlrepro, every extra and the locked libraries. `make install` runs this.

uv installs them, from the sources that pip is configured with.
"""

import argparse
import ast
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LOCK = ROOT / "requirements" / "constraints.txt"
# For each setting of pip's, the variables that tell uv the same, and what parts their values.
# They are not options, since an address may hold a password, and any user can read a command line.
FOR_UV = {
    "index-url": (["UV_INDEX_URL"], None),
    "extra-index-url": (["UV_EXTRA_INDEX_URL"], " "),
    "find-links": (["UV_FIND_LINKS"], ","),
    "trusted-host": (["UV_INSECURE_HOST"], " "),
    "cert": (["SSL_CERT_FILE"], None),
    "client-cert": (["SSL_CLIENT_CERT"], None),
    "proxy": (["HTTP_PROXY", "HTTPS_PROXY"], None),
    "timeout": (["UV_HTTP_TIMEOUT"], None),
    "default-timeout": (["UV_HTTP_TIMEOUT"], None),
    "retries": (["UV_HTTP_RETRIES"], None),
    "no-cache-dir": (["UV_NO_CACHE"], None),
}
# These decide neither what is installed in a virtual environment nor where it comes from.
IMMATERIAL = """
    break-system-packages cache-dir config-file disable-pip-version-check no-color no-input
    no-python-version-warning no-warn-script-location progress-bar quiet require-virtualenv
    root-user-action verbose
"""
# uv compiles no bytecode, and all of it takes minutes. These are the parts that commands import.
WARMED = (
    "torch._dynamo, stable_baselines3, numba",
    "dvc.cli, dvc.repo, fpdf, hydra, matplotlib.pyplot, pandas, plotly.io, scipy.stats, wandb",
)


def pinned(name: str) -> str:
    return re.findall(rf"(?m)^{name}==(\S+)", LOCK.read_text(encoding="utf-8"))[0]


def scripts_of(folder: Path) -> Path:
    return Path(sysconfig.get_path("scripts", "venv", {"base": str(folder)}))


def pip_settings(python: Path | str) -> dict[str, str]:
    """Those that `pip install` would heed, from its files and variables."""
    # Under PIP_QUIET it would list nothing.
    variables = os.environ | {"PIP_QUIET": "0"}
    listed = subprocess.check_output([python, "-m", "pip", "config", "list"], env=variables)
    entries = re.findall(r"(?m)^([^.\s]+)\.([\w-]+)=('.*'|\".*\")\s*$", listed.decode())
    return {
        name: value
        for wanted in ("global", "install", ":env:")
        for section, name, literal in entries
        if section == wanted and (value := ast.literal_eval(literal))
    }


def uv_variables(settings: Mapping[str, str]) -> dict[str, str]:
    # As pip does, take the best match among all indexes, and trust what the system trusts.
    variables = {"UV_INDEX_STRATEGY": "unsafe-best-match", "UV_SYSTEM_CERTS": "1"}
    variables |= os.environ
    if bundle := os.environ.get("REQUESTS_CA_BUNDLE"):
        variables["SSL_CERT_FILE"] = bundle
    for setting in settings.keys() & FOR_UV.keys():
        (names, separator), value = FOR_UV[setting], settings[setting]
        if "timeout" in setting:
            value = f"{float(value):.0f}"
        variables |= dict.fromkeys(names, separator.join(value.split()) if separator else value)
    return variables


def has_gpu() -> bool:
    return Path("/proc/driver/nvidia").exists() or bool(shutil.which("nvidia-smi"))


def cpu_options(install: list[str], settings: Mapping[str, str], torch: str) -> list[str]:
    """What makes uv take the CPU build of that release of torch."""

    def is_offered(*options: str) -> bool:
        command = [*install, "--dry-run", "--no-deps", *options, f"torch=={torch}+cpu"]
        return not subprocess.run(
            command, env=uv_variables(settings), capture_output=True
        ).returncode

    if is_offered():
        return []
    # Whoever has replaced pip's index wants nothing from another.
    if "index-url" not in settings and is_offered("--torch-backend=cpu"):
        return ["--torch-backend=cpu"]
    print("No CPU build of torch is on offer, so this installs the one with CUDA.", flush=True)
    return []


def install(folder: Path, wanted: list[str], torch: str, cuda: bool = False) -> int:
    """Create the virtual environment `folder` if it is absent, and install `wanted` in it."""
    scripts = scripts_of(folder)
    if not any(scripts.glob("pip*")):
        venv.main([str(folder)])
    python = str(scripts / "python")
    pip = [python, "-m", "pip", "install"]
    settings, linux = pip_settings(python), sys.platform == "linux"
    # Unlike ==, it admits no build that has a label such as +cpu.
    wanted = [*wanted, f"torch{'===' if cuda and linux else '=='}{torch}"]
    # uv would let the lock take the place of a variable that names further constraints.
    wanted += [f"--constraint={file}" for file in settings.pop("constraint", "").split()]
    if others := settings.keys() - FOR_UV.keys() - set(IMMATERIAL.split()):
        print(f"pip installs, since uv would not heed its {', '.join(sorted(others))}.", flush=True)
        return subprocess.call([*pip, *wanted], cwd=ROOT)
    if status := subprocess.call([*pip, "--quiet", f"uv=={pinned('uv')}"]):
        return status
    uv = [str(scripts / "uv"), "pip", "install", "--python", python]
    if linux and not cuda and not has_gpu():
        uv += cpu_options(uv, settings, torch)
    return subprocess.call([*uv, *wanted], cwd=ROOT, env=uv_variables(settings))


def warm(folder: Path) -> int:
    """Or every process would compile torch anew where PYTHONDONTWRITEBYTECODE is set."""
    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    commands = ([scripts_of(folder) / "python", "-P", "-c", f"import {names}"] for names in WARMED)
    started = [subprocess.Popen(command, env=variables) for command in commands]
    return max(abs(process.wait()) for process in started)


def every_extra() -> str:
    import tomllib  # new in 3.11, and `main` must get as far as saying so

    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return f".[{','.join(project['optional-dependencies'])}]"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--cuda", action="store_true", help="take torch with CUDA, even where there is no GPU"
    )
    cuda = parser.parse_args().cuda
    if not (3, 11) <= sys.version_info[:2] <= (3, 13):
        sys.exit(
            f"rlrepro needs Python 3.11, 3.12 or 3.13, and {sys.executable} is "
            f"{platform.python_version()}. Name another, as in `make install PYTHON=python3.12`."
        )
    wanted = ["-c", LOCK.relative_to(ROOT).as_posix(), "-e", every_extra()]
    return install(ROOT / ".venv", wanted, pinned("torch"), cuda) or warm(ROOT / ".venv")


if __name__ == "__main__":
    sys.exit(main())

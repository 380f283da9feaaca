"""Peers, each installed on first use into an environment of its own."""

import subprocess
import sys
from pathlib import Path

from filelock import FileLock

FOLDER = Path.home() / ".cache" / "rlrepro" / "peers"
PEERS = {
    # Rejax 0.1.3 fails with gymnax 1.1.
    "rejax": ("rejax==0.1.3", "gymnax==0.0.9", "jax<0.7", "flax<0.11"),
    "rltools": ("rltools[mkl]==2.2.1", "gymnasium"),
    "sbx": ("sbx-rl==0.28.0", "torch==2.13.0"),
    "adastop": ("adastop==0.1.3",),
}


def peer_python(name: str) -> Path:
    """The interpreter of the environment that holds this peer."""
    home, wanted = FOLDER / name, "\n".join(PEERS[name])
    python, installed = home / "bin" / "python", home / "installed.txt"
    FOLDER.mkdir(parents=True, exist_ok=True)
    with FileLock(FOLDER / f"{name}.lock"):
        if not (installed.exists() and installed.read_text() == wanted):
            print(f"Installing {name} into {home}", flush=True)
            subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
            install = [python, "-m", "pip", "install", "--quiet", "--no-compile", *PEERS[name]]
            subprocess.run(install, check=True)
            installed.write_text(wanted)
    return python

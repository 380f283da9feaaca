"""Environment variables that a worker needs before it imports torch."""

import platform
from typing import Any

_ONE_THREAD = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS")
_INSTRUCTION_SETS = {"ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2"}


def pins(kernels: str = "pinned") -> dict[str, Any]:
    """Weights depend on the thread count, and on which kernels torch and MKL pick for the CPU.

    `kernels` is `agent.kernels`. A variable whose value is None must be unset.
    """
    x86 = platform.machine().lower() in ("x86_64", "amd64")
    choice: dict[str, Any] = {**(_INSTRUCTION_SETS if x86 else {}), "MKL_CBWR": "COMPATIBLE"}
    if kernels == "native":
        # With no mode at all, MKL's results would depend on where an array lies in memory.
        choice = {**dict.fromkeys(_INSTRUCTION_SETS), "MKL_CBWR": "AUTO"}
    return {
        **dict.fromkeys(_ONE_THREAD, "1"),
        **choice,
        "CUBLAS_WORKSPACE_CONFIG": ":4096:8",  # what deterministic cuBLAS asks for
        "PYTHONHASHSEED": "0",  # the order of sets in users' code
        # SDL takes the first that it was built with. Under "dummy", highway-env draws nothing.
        "SDL_VIDEODRIVER": "offscreen,windows,cocoa",
        "SDL_AUDIODRIVER": "dummy",
        "PYGAME_HIDE_SUPPORT_PROMPT": "1",
    }

"""Environment variables that a worker needs before it imports torch."""

import platform

_ONE_THREAD = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS")


def pins() -> dict[str, str]:
    """Weights depend on the thread count, and on which kernels torch and MKL pick for the CPU."""
    x86 = platform.machine().lower() in ("x86_64", "amd64")
    return {
        **dict.fromkeys(_ONE_THREAD, "1"),
        **({"ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2"} if x86 else {}),
        "MKL_CBWR": "COMPATIBLE",
        "CUBLAS_WORKSPACE_CONFIG": ":4096:8",  # what deterministic cuBLAS asks for
        "PYTHONHASHSEED": "0",  # the order of sets in users' code
        "SDL_VIDEODRIVER": "dummy",
        "SDL_AUDIODRIVER": "dummy",
        "PYGAME_HIDE_SUPPORT_PROMPT": "1",
    }

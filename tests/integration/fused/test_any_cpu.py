"""Weights, logs and test scores keep their bits when each library is told of another CPU."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from llvmlite.binding import get_host_cpu_features

import fused_bits
from rlrepro.training.pins import pins

HOST = get_host_cpu_features()
pytestmark = [
    pytest.mark.long,  # each CPU compiles every kernel afresh
    pytest.mark.skipif(not (HOST.get("avx2") and HOST.get("fma")), reason="needs AVX2 and FMA"),
    pytest.mark.filterwarnings("ignore:You have specified a mini-batch size"),
]
needs_qemu = pytest.mark.skipif(not shutil.which("qemu-x86_64"), reason="needs qemu-user 7.2")

QEMU = ("qemu-x86_64", "-cpu", "Haswell-v4")
THREADS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS")
NO_AVX512 = "X86_V4 AVX512_ICL AVX512_SPR"
CPUS = {
    "Haswell": {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "+avx2,+fma",
        "NPY_DISABLE_CPU_FEATURES": NO_AVX512,
        "ATEN_CPU_CAPABILITY": "avx2",
        "MKL_CBWR": "AVX2",
        "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F,-AVX512VL",
        **dict.fromkeys(THREADS, "3"),
    },
    "no vector extensions": {
        "NUMBA_CPU_NAME": "x86-64",
        "NUMBA_CPU_FEATURES": "+fma",
        "NUMBA_LOOP_VECTORIZE": "0",
        "NPY_DISABLE_CPU_FEATURES": f"X86_V3 {NO_AVX512}",
        "ATEN_CPU_CAPABILITY": "default",
        "MKL_CBWR": "COMPATIBLE",
        "OPENBLAS_CORETYPE": "Nehalem",
        "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F,-AVX2,-FMA,-FMA4,-AVX",
        **dict.fromkeys(THREADS, "1"),
    },
}


@pytest.fixture(scope="module")
def here():
    return {name: fused_bits.bits_of(name) for name in fused_bits.RUNS}


@pytest.fixture(scope="module")
def caches(tmp_path_factory):
    return tmp_path_factory.mktemp("kernels")


def elsewhere(cache, variables, launcher=(), runs=fused_bits.RUNS):
    variables |= {"PYTHONPATH": os.pathsep.join(sys.path), "NUMBA_CACHE_DIR": str(cache)}
    command = [*launcher, sys.executable, fused_bits.__file__, *runs]
    done = subprocess.run(command, env=os.environ | variables, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])


@pytest.mark.parametrize("cpu", CPUS)
def test_the_bits_do_not_depend_on_what_libraries_take_the_cpu_for(cpu, here, caches):
    there, witnesses = elsewhere(caches / cpu, dict(CPUS[cpu])), fused_bits.witnesses()
    assert there["target"] != witnesses["target"]
    if cpu == "no vector extensions":
        assert there["libraries"] != witnesses["libraries"]
    assert there["runs"] == here
    assert {run["status"] for run in here.values()} == {"finished"}


@needs_qemu
def test_the_bits_are_the_same_on_an_emulated_intel_cpu(here, caches):
    name = "from llvmlite.binding import get_host_cpu_name as name; print(name(), end='')"
    assert subprocess.check_output([*QEMU, sys.executable, "-c", name]) == b"haswell"
    # The kernels come from the test above, since compiling under QEMU is most of the time.
    target = {k: v for k, v in CPUS["Haswell"].items() if k.startswith("NUMBA_CPU")}
    there = elsewhere(caches / "Haswell", target, QEMU)
    assert there["runs"] == here


@pytest.mark.slow
@needs_qemu
def test_the_pins_and_an_exact_adam_give_a_small_stock_ppo_the_same_bits_there(tmp_path):
    host, emulated = (elsewhere(tmp_path, pins(), start, fused_bits.STOCK) for start in ((), QEMU))
    assert emulated["runs"] == host["runs"]

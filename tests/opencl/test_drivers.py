"""Other drivers and loaders than the usual one. Each needs a process of its own."""

import os
import subprocess
import sys

import pytest

from support.engines import ROOT
from support.layers import Network
from support.tools import tool

POOLS = """
from support.layers import Network
from support.opencl import device_kernels, like_cpu

for length in {lengths}:
    n = Network("float32")
    x = n.start(1, 64, 64, 8)
    for _ in range(length):
        x = n.pool("MAX_POOL_2D", x, 2, 1)
    assert len(device_kernels(like_cpu(n, 0, fallback=False))) == length
"""
NETWORKS = """
for variant in "float32", "qint8":
    n = Network(variant)
    x = n.start(1, 12, 12, 8)
    x = n.binary("ADD", x, n.conv(n.depthwise(n.conv(x, 16, 3)), 8))
    n.fully_connected(n.reduce("MEAN", x, [1, 2]), 5)
    device_kernels(like_cpu(n, fallback=False))
"""


def run(script, **environment):
    subprocess.run(
        [sys.executable, "-c", f"import sys; sys.path.append({str(ROOT / 'tests')!r})\n{script}"],
        env=os.environ | environment,
        check=True,
    )


def test_mesas_rusticl():
    """Its clFinish does not wait for flushed commands, and 14 or 30 pools end on a flush."""
    run(
        POOLS.format(lengths=[13, 14, 30]) + NETWORKS,
        OCL_ICD_VENDORS="rusticl.icd",
        RUSTICL_ENABLE="llvmpipe,swrast",
        LP_CL="1",
        TWITE_OPENCL_DEVICE="llvmpipe",
    )


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        (["ExecuteNetwork", "-c", "GpuAcc"], 1, "None of the preferred backends"),
        (["benchmark_model", "--use_gpu=true", "--dry_run=true"], 0, "no OpenCL 1.2 GPU"),
        (["benchmark_model", "--use_gpu=true", "--require_full_delegation=true"], 1, "is no GPU"),
    ],
)
def test_a_driver_for_cpus_does_not_meet_a_tools_request_for_a_gpu(
    command, status, words, tmp_path
):
    n, path = Network("float32"), tmp_path / "model.tflite"
    n.conv(n.start(1, 4, 4, 4), 4)
    path.write_bytes(n.build())
    environment = os.environ | {"OCL_ICD_VENDORS": "pocl.icd", "TWITE_OPENCL_DEVICE": ""}
    graph = [f"--graph={path}"] if command[0] == "benchmark_model" else ["-m", path]
    done = tool(*command, *graph, env=environment, status=status)
    assert words in done.stdout + (done.stderr or "")


def test_a_vendors_library_is_found_when_the_usual_names_are_of_no_use(tmp_path):
    loader = subprocess.check_output(["cc", "-print-file-name=libOpenCL.so.1"], text=True).strip()
    (tmp_path / "libmali.so").symlink_to(loader)
    (tmp_path / "libOpenCL.so.1").write_text("not a library")
    empty = ["cc", "-shared", "-xc", "/dev/null", "-o", tmp_path / "libOpenCL.so"]
    subprocess.run(empty, check=True)
    run(POOLS.format(lengths=[1]), LD_LIBRARY_PATH=str(tmp_path))

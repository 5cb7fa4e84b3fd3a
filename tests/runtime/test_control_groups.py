"""The default memory budget follows the least limit among a process's control groups."""

import os
import subprocess
from pathlib import Path

import pytest

from support.builder import Model
from support.command import COMMAND, save
from support.graphs import apply

MIB = 1 << 20
V1 = "memory.limit_in_bytes"
LAYOUTS = {
    "container": ("0::/", {"memory.max": 64 * MIB}),
    "service": ("0::/a.slice/b.service", {"a.slice/b.service/memory.max": 64 * MIB}),
    "ancestor": (
        "0::/a/b/c",
        {"a/b/c/memory.max": "max", "a/b/memory.max": 900 * MIB, "a/memory.max": 64 * MIB},
    ),
    "colon in the name": ("0::/a:b", {"a:b/memory.max": 64 * MIB, "memory.max": 900 * MIB}),
    "version 1": (
        "5:cpu:/other\n4:blkio,memory:/slurm/job\n0::/",
        {f"memory/slurm/job/{V1}": 2**63 - 4096, f"memory/slurm/{V1}": 64 * MIB},
    ),
    "version 1, mounted at its group": ("4:memory:/docker/1f", {f"memory/{V1}": 64 * MIB}),
}


@pytest.fixture(scope="module")
def preload(tmp_path_factory):
    library = tmp_path_factory.mktemp("cgroups") / "moved_cgroups.so"
    source = Path(__file__).with_name("moved_cgroups.c")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
    return library


@pytest.mark.parametrize("membership, limits", LAYOUTS.values(), ids=LAYOUTS)
def test_the_least_limit_applies(membership, limits, preload, tmp_path):
    files = {f"sys/fs/cgroup/{name}": limit for name, limit in limits.items()}
    for name, text in {"proc/self/cgroup": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    m = Model()
    x = m.input("float32", (1,))
    m.output(apply(m, "TANH", x))
    x.record.shape = [32 * MIB]
    environment = {**os.environ, "MOCK_ROOT": str(tmp_path), "LD_PRELOAD": str(preload)}
    arguments = [COMMAND, "bench", save(tmp_path / "model.tflite", m)]
    done = subprocess.run(arguments, env=environment, capture_output=True, text=True)
    assert f"this machine can spare {56 * MIB}" in done.stderr

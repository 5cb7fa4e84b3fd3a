"""What the figures were measured on, and with."""

import os
import platform
import re
import subprocess
import tempfile
from importlib.metadata import version
from pathlib import Path

import twite
from twite._library import lib

PACKAGES = {
    "LiteRT": "ai-edge-litert",
    "LiteRT-LM": "litert-lm-api",
    "OpenVINO": "openvino",
    "ONNX Runtime": "onnxruntime",
}


def level() -> str:
    """The instruction-set level in use: the CPU's best, unless TWITE_ISA caps it."""
    name: bytes | None = lib.twite_inspect_default_isa(None)
    if not name:
        raise ValueError("TWITE_ISA names no level")
    return name.decode()


def core_count() -> int:
    return len(os.sched_getaffinity(0))


def cpu_name() -> str:
    """With the family and model, since hypervisors often leave the name vague."""
    facts = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    numbers = ", ".join(f"{key} {facts[key]}" for key in ("cpu family", "model") if key in facts)
    name = facts.get("model name", platform.machine())
    return f"{name} ({numbers.removeprefix('cpu ')})" if numbers else name


def versions() -> str:
    peers = ", ".join(f"{peer} {version(package)}" for peer, package in PACKAGES.items())
    return f"twite {twite.__version__}, {peers}, Python {platform.python_version()}"


def stripped_library_bytes() -> int:
    with tempfile.TemporaryDirectory() as folder:
        stripped = Path(folder, "libtwite.so")
        subprocess.run(["strip", "-o", stripped, lib._name], check=True)
        return stripped.stat().st_size

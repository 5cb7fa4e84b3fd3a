"""Runs the twite command."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import tflite_metadata

from .builder import Model
from .engines import ROOT, SHARED

COMMAND = Path(os.environ.get("TWITE_COMMAND", ROOT / "build/twite")).resolve()
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the real models")


def command(*arguments, status=0, **extra):
    """The finished process, with its output as text."""
    done = subprocess.run(
        [COMMAND, *map(str, arguments)],
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8", **extra},
        timeout=120,
    )
    assert done.returncode == status, done.stderr
    return done


def refusal(*arguments, **extra):
    """The message for bad usage or input."""
    message = command(*arguments, status=2, **extra).stderr
    assert message.startswith("twite: ")
    return message


def document(*arguments, **extra):
    """What --json prints, which must be strict JSON."""

    def reject(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(command(*arguments, "--json", **extra).stdout, parse_constant=reject)


def ranking(text):
    """(score, class, label) for each line of a classifier's result."""
    rows = [[*line.split(maxsplit=2), ""] for line in text.splitlines()[1:]]
    return [(float(row[0]), int(row[1]), row[2]) for row in rows]


def echo(type, shape, quant=None, **extra):
    """A model whose output is its input, which shows what the command fed to it."""
    model = Model()
    model.output(model.input(type, shape, quant, **extra))
    return model


def add_metadata(model, content):
    buffer = schema.BufferT(np.frombuffer(content, np.uint8))
    model.file.metadata = [schema.MetadataT("TFLITE_METADATA", len(model.file.buffers))]
    model.file.buffers.append(buffer)
    return model


def described(model, mean=(0,), deviation=(1,)):
    return add_metadata(model, tflite_metadata.describe(mean, deviation))


def save(path, content):
    """Writes a model, an array or bytes, and returns the path."""
    if isinstance(content, np.ndarray):
        np.save(path, content)
    else:
        path.write_bytes(content.build() if isinstance(content, Model) else content)
    return path


def output_of(folder, model, file, *flags):
    """What `run -o` writes for a model with one input and one output."""
    command("run", save(folder / "model.tflite", model), "-i", file, "-o", folder / "out", *flags)
    (path,) = (folder / "out").iterdir()
    return np.load(path)

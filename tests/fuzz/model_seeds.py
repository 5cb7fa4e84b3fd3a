"""Saves the models that the tests generate, as seeds for the fuzzers: model_seeds.py DIRECTORY

The tests are started but not finished: each stops at the first model that it builds, and those of
operators after TWITE_TEST_SEEDS models. A small input's values are stored as its buffer. The
options of Flex operators go into the folder `attributes` beside DIRECTORY.
"""

import hashlib
import sys
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from support import cases, flex
from support.builder import Model, encode
from support.flex.models import custom_options, model_of, node_def

TESTS = Path(__file__).parents[1]
LARGEST_FILE = 48_000
LARGEST_FEED = 1024
LARGEST_INPUT = 40_000  # elements
build = Model.build


def save(model, directory):
    for index, (values, *_) in model.feeds.items():
        record = model.record.tensors[index]
        if values.size > LARGEST_INPUT:
            return
        name = next(n for n, code in vars(schema.TensorType).items() if code == record.type)
        if values.nbytes <= LARGEST_FEED and not record.buffer:
            record.buffer = len(model.file.buffers)
            data = np.frombuffer(encode(np.ascontiguousarray(values), name.lower()), np.uint8)
            model.file.buffers.append(schema.BufferT(data))
    content = build(model)
    if len(content) <= LARGEST_FILE:
        (directory / hashlib.sha1(content).hexdigest()).write_bytes(content)


def save_flex(directory):
    attributes = directory.with_name("attributes")
    attributes.mkdir(exist_ok=True)
    for op in flex.generators:
        name, calls = next(flex.cases(op))
        save(model_of(name, calls)[0], directory)
        (attributes / op).write_bytes(custom_options(op, node_def(op, **calls[-1].attributes)))


def main(directory):
    def save_and_stop(model):
        save(model, directory)
        pytest.skip()

    directory.mkdir(parents=True, exist_ok=True)
    save_flex(directory)
    Model.build = save_and_stop
    cases.verify = lambda model, *_: save(model, directory)
    sources = [TESTS / folder for folder in ("operators", "cpu")]
    sources += [TESTS / f"runtime/test_{name}.py" for name in ("loading", "passes", "runtime")]
    sources += [f"--ignore={TESTS}/cpu/test_{n}.py" for n in ("special_floats", "builtin_rounding")]
    sources += ["-k", "not with_tensorflow"]
    quiet = ["-qq", "--no-summary", "--assert=plain", "-p", "no:cacheprovider"]
    pytest.main([*quiet, *map(str, sources)])
    count = len(list(directory.iterdir()))
    print(count, "seeds")
    return count == 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))

"""Saves small bundles of each kind, as seeds for their fuzzer: bundle_seeds.py DIRECTORY"""

import sys
import zipfile
from pathlib import Path

from support import bundles
from support.builder import Model
from support.graphs import apply


def main(directory):
    m = Model()
    apply(m, "ADD", m.input("float32", [2]), m.constant("float32", [1, 2]))
    model = m.build()
    members = {"a.tflite": model, "labels": b"cat"}
    seeds = {
        "litertlm": bundles.litertlm(
            (bundles.METADATA, b"x"),
            (bundles.METADATA, b"y"),
            (bundles.BINARY, b"z", {"name": "table"}),
            bundles.model_section(model),
            block=1,
        ),
        "stored": bundles.task(members, 2),
        "deflated": bundles.task(members, 0, zipfile.ZIP_DEFLATED),
        "nested": bundles.task({"b": model, "inner.task": bundles.task(members)}),
    }
    zipfile.ZIP64_LIMIT = 1
    seeds["zip64"] = bundles.task(members)
    directory.mkdir(parents=True, exist_ok=True)
    for name, content in seeds.items():
        (directory / name).write_bytes(content)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

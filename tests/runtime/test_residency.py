"""Each weight is resident once: packed, and no longer in the mapped file."""

import ctypes
import re
import sys
from pathlib import Path

import numpy as np
import pytest

from support import bundles
from support.builder import Model, Subgraph, options
from support.graphs import apply
from twite._library import lib
from twite.compiled_model import CompiledModel

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
ROWS, WIDTH = 40_960, 64  # 10 MiB
SMAPS = Path("/proc/self/smaps")


def resident_bytes(path):
    mappings = re.findall(rf"{re.escape(str(path))}\n.*?Rss: +(\d+)", SMAPS.read_text(), re.S)
    assert mappings
    return 1024 * sum(map(int, mappings))


@pytest.mark.parametrize("padding", [0, 2], ids=["aligned", "misaligned"])
def test_a_table_that_two_signatures_look_up_and_multiply_by(tmp_path, padding):
    m, table = Model(), np.random.default_rng(0).integers(-4, 5, (ROWS, WIDTH)).astype(np.float32)
    stored = m.constant("float32", table)
    for key, g in (("first", m), ("second", Subgraph(m))):
        weights, ids = g.tensor("float32", table.shape), g.input("int32", [21])
        weights.record.buffer = stored.record.buffer
        rows = apply(g, "EMBEDDING_LOOKUP", ids, weights, type="float32")
        option = options("FullyConnectedOptions")
        g.output(logits := apply(g, "FULLY_CONNECTED", rows, weights, None, option=option))
        m.signature(key, g, {"ids": ids}, {"logits": logits})
    path = tmp_path / "tied.task"
    path.write_bytes(bundles.task({"ab": m.build()}, padding))

    model, chosen = CompiledModel.from_file(path), np.arange(0, ROWS, 2000, dtype=np.int32)
    for index in range(2):
        inputs, outputs = model.create_input_buffers(index), model.create_output_buffers(index)
        inputs[0].write(chosen)
        model.run_by_index(index, inputs, outputs)
        found = outputs[0].read(21 * ROWS, np.float32).reshape(21, ROWS)
        np.testing.assert_array_equal(found, table[chosen] @ table.T)
    report = (ctypes.c_size_t * 3)()
    lib.twite_inspect_memory(ctypes.c_void_p(model._at(0).runner._handle), report)
    assert table.nbytes <= report[1] < 1.5 * table.nbytes
    # Where a misaligned table was copied, a later read of a name may map a huge page of it.
    assert resident_bytes(path) < (table.nbytes / 2 if padding else 512 << 10)

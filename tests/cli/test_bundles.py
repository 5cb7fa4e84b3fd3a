"""The command on .litertlm and .task files."""

import numpy as np
import pytest

from support import bundles
from support.builder import Model
from support.command import command, described, document, echo, ranking, refusal, save
from support.graphs import apply
from tflite_metadata import LABEL_FILE, append_labels


def unary(name):
    m = Model()
    apply(m, name, m.input("float32", [2]))
    return m.build()


@pytest.fixture
def pair(tmp_path):
    members = {"neg.tflite": unary("NEG"), "abs.tflite": unary("ABS"), "\x1b[2J": b"data"}
    return save(tmp_path / "pair.task", bundles.task(members, 2))


def test_info_lists_the_parts_and_describes_the_main_model(tmp_path):
    sections = (bundles.METADATA, b"abc"), bundles.model_section(unary("NEG"))
    path = save(tmp_path / "model.litertlm", bundles.litertlm(*sections))
    text = command("info", path).stdout
    assert "part 'llm_metadata': data, 3 bytes\n" in text and "NEG" in text
    assert document("info", path)["parts"] == [
        {"name": "llm_metadata", "kind": "data", "bytes": 3, "described": False},
        {
            "name": "tf_lite_prefill_decode",
            "kind": "model",
            "bytes": len(unary("NEG")),
            "described": True,
        },
    ]


def test_info_only_lists_a_bundle_that_has_no_main_model(pair):
    text = command("info", pair).stdout
    assert "'abs.tflite': model" in text and "ABS" not in text and "\x1b" not in text
    assert [part["described"] for part in document("info", pair)["parts"]] == [False] * 3
    chosen = document("info", pair, "--part", "abs.tflite")
    assert [part["described"] for part in chosen["parts"]] == [False, True, False]
    assert chosen["metadata"]["packed_files"] == [] and "ABS" in str(chosen["subgraphs"])
    assert "choose a part" in refusal("info", pair, "--dot", "-")


def test_a_part_is_chosen_by_name(pair, tmp_path):
    x = save(tmp_path / "x.npy", np.float32([-1, 2]))
    for name, expected in (("neg", [1, -2]), ("abs", [1, 2])):
        command("run", pair, "--part", f"{name}.tflite", "-i", x, "-o", tmp_path / name)
        assert np.load(next((tmp_path / name).iterdir())).tolist() == expected
    assert "choose a part from 'neg.tflite', 'abs.tflite'" in refusal("run", pair, "-i", x)
    assert f"{pair}: the bundle has no part 'x'" in refusal("info", pair, "--part", "x")


def test_a_part_brings_its_own_labels(tmp_path):
    model = append_labels(described(echo("float32", [1, 2])).build(), ["cat", "dog"])
    path = save(tmp_path / "one.task", bundles.task({"m.tflite": model, LABEL_FILE: "a\nb\n"}))
    x = save(tmp_path / "x.npy", np.float32([[0.25, 0.75]]))
    assert ranking(command("run", path, "-i", x).stdout)[0] == (0.75, 1, "dog")

"""The readers of .litertlm and .task files."""

import gc
import pickle
import zipfile

import numpy as np
import pytest

import twite
from support import bundles
from support.builder import Model
from support.bundles import litertlm, model_section, task
from support.graphs import apply
from twite.compiled_model import CompiledModel


def adding(amount, size=2):
    m = Model()
    apply(m, "ADD", m.input("float32", [size]), m.constant("float32", [amount] * size))
    return m.build()


def amount_of(source, part=None):
    model = twite.load(source, part=part)
    return model(np.zeros(model.inputs[0].shape))[-1]


SECTIONS = (
    (bundles.METADATA, b"settings"),
    (bundles.SENTENCEPIECE, b"", {"model_type": "tf_lite_aux"}),
    model_section(adding(1), "tf_lite_embedder"),
    model_section(adding(2)),
    (bundles.BINARY, b"one", {"name": "table"}),
    (99, b"two"),
    (99, b"three"),
)
NESTED = {"a.tflite": adding(1), "inner.task": task({"b.tflite": adding(2), "c": b"text"}, 2)}


def test_a_litertlm_file_lists_its_parts_and_opens_its_decoder():
    content = litertlm(*SECTIONS)
    bundle = twite.Bundle(content)
    assert list(bundle) == [
        *("llm_metadata", "sp_tokenizer:tf_lite_aux", "tf_lite_embedder", "tf_lite_prefill_decode"),
        *("binary_data:table", "section", "section#6"),
    ]
    assert list(bundle.values()) == [section[1] for section in SECTIONS]
    assert (amount_of(content), amount_of(content, "tf_lite_embedder")) == (2, 1)


@pytest.mark.parametrize("padding", range(5))
@pytest.mark.parametrize("is_zip64", [False, True])
def test_a_task_file_opens_at_any_alignment(padding, is_zip64, monkeypatch):
    if is_zip64:
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 8)
    content = task(NESTED, padding)
    assert (b"PK\6\6" in content) == is_zip64
    bundle = twite.Bundle(content)
    assert list(bundle) == ["a.tflite", "inner.task", "inner.task/b.tflite", "inner.task/c"]
    assert bundle["inner.task/c"] == b"text"
    assert [amount_of(content, part) for part in ("a.tflite", "inner.task/b.tflite")] == [1, 2]


def test_every_interface_takes_a_mapped_bundle_and_outlasts_its_file(tmp_path):
    path = tmp_path / "models.task"
    path.write_bytes(task({"labels.txt": b"cat", "large.tflite": adding(3, 200_000)}, 2))
    model, labels = twite.load(path, part="large.tflite"), twite.Bundle(path)["labels.txt"]
    assert twite.Interpreter(path).get_input_details()[0]["shape"] == [200_000]
    assert CompiledModel.from_file(path, part="large.tflite").get_num_signatures() == 1
    path.write_bytes(b"")
    gc.collect()
    assert labels == b"cat" and labels.readonly
    for each in (model, pickle.loads(pickle.dumps(model))):
        assert (each(np.ones(200_000)) == 4).all()


@pytest.mark.parametrize(
    ("content", "part", "reason"),
    [
        (task(NESTED), None, "2 models; choose a part from 'a.tflite', 'inner.task/b.tflite'$"),
        (task(NESTED), "b", "no part 'b'; it has 'a.tflite', 'inner.task', "),
        (task(NESTED), "inner.task/c", "part 'inner.task/c': .*truncated"),
        (task(NESTED)[:-30], None, "zip archive is truncated"),
        (task({"config.json": b"{}"}), None, "such as a Keras or PyTorch model"),
        (task({"m.tflite": adding(1)}, 0, zipfile.ZIP_DEFLATED), None, "'m.tflite' is compressed"),
        (task({str(n): b"" for n in range(1025)}), None, "at most 1024 parts"),
        (task({"n" * 2000: b""}), None, "at most 1024 bytes"),
        (litertlm(*SECTIONS)[:-100], None, "truncated"),
        (litertlm(*SECTIONS, version=2), None, "version 2"),
        (litertlm(), None, "holds no TensorFlow Lite model"),
        (adding(1), "a", "single model"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_refusals_name_the_cause(content, part, reason):
    with pytest.raises(ValueError, match=reason):
        twite.load(content, part=part)


def test_a_model_with_packed_files_is_no_bundle():
    assert amount_of(adding(4) + task({"other.tflite": adding(5)})) == 4

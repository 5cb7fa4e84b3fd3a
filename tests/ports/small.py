"""The build with only what one model needs. `make test-ports` makes it, and runs this file."""

import subprocess

import pytest
from ai_edge_litert import schema_py_generated as schema

from ports.small_model import mobilenet
from support.builder import options
from support.engines import ISAS, ROOT, SHARED, kernels, on_twite
from support.layers import Network
from support.replay import Case, Machine, check, layer_cases, network_case, replay

LEVEL = "avx2" if "avx2" in ISAS else "neon"
SMALL = Machine(LEVEL, "build/small")
WAKE_WORDS = SHARED / "models/mlperf_tiny_vww_int8.tflite"
MOBILENET = {"CONV_2D", "DEPTHWISE_CONV_2D", "AVERAGE_POOL_2D", "RESHAPE", "FULLY_CONNECTED"}
MOBILENET |= {"SOFTMAX", "BYTES"}


@pytest.mark.parametrize("build, most", [("build/small", 300_000), ("build", 3_000_000)])
def test_size_when_stripped(build, most, tmp_path):
    subprocess.run(["strip", "-o", tmp_path / "lib", ROOT / build / "libtwite.so"], check=True)
    assert (tmp_path / "lib").stat().st_size < most


def test_its_model_runs_on_the_kernels_of_the_full_build(tmp_path):
    case = network_case("mobilenet", mobilenet(), steps=8)
    full = on_twite(case.content, threads=2, isa=LEVEL)
    full.allocate_tensors()
    assert check(SMALL, [case], tmp_path) == {"", *kernels(full)}


@pytest.mark.parametrize("variant", ["qint8", "quint8"])
def test_other_models_with_its_operators_run(variant, tmp_path):
    cases = [case for case in layer_cases(variant) if not case.name.startswith("transposed")]
    assert check(SMALL, cases, tmp_path)


def with_tanh():
    n = Network("qint8")
    n.unary("TANH", n.start(1, 4))
    return n


def with_sparse_weights():
    n = Network("qint8")
    n.fully_connected(n.start(1, 4), 3)
    weights = n.record.tensors[n.record.operators[0].inputs[1]]
    levels = [options("DimensionMetadata", denseSize=extent) for extent in weights.shape]
    weights.sparsity = options("SparsityParameters", traversalOrder=[0, 1], dimMetadata=levels)
    return n


@pytest.mark.parametrize(
    "network, words",
    [
        (with_tanh(), "TANH.*this operator was left out of this build"),
        (mobilenet("float32"), "CONV_2D.*this operator for float32 was left out of this build"),
        (with_sparse_weights(), "sparse tensors was left out of this build"),
    ],
    ids=["operator", "type", "sparse"],
)
def test_what_is_missing_is_named(network, words, tmp_path):
    case = Case("", network.build(), network.feeds, wanted=[], tolerance=0, steps=None)
    with pytest.raises(AssertionError, match=words):
        replay(SMALL, [case], tmp_path)


def scan(path, folder):
    script = folder / "scan.cmake"
    script.write_text(
        "cmake_minimum_required(VERSION 3.16)\n"
        f'include("{ROOT}/cmake/scan_model.cmake")\nscan_model("{path}")\nmessage("${{needed}}")'
    )
    done = subprocess.run(["cmake", "-P", script], capture_output=True, text=True)
    return set(done.stderr.strip().split(";")) if done.returncode == 0 else done.stderr


def needs_of(network, folder):
    (folder / "a model.tflite").write_bytes(network.build())
    return scan(folder / "a model.tflite", folder)


def test_needs_of_its_model(tmp_path):
    assert needs_of(mobilenet(), tmp_path) == MOBILENET


@pytest.mark.skipif(not WAKE_WORDS.exists(), reason="needs the real model")
def test_the_real_model_needs_the_same(tmp_path):
    assert scan(WAKE_WORDS, tmp_path) == MOBILENET


def test_the_form_of_weights_counts(tmp_path):
    n = Network("float32")
    n.fully_connected(n.depthwise(n.conv(n.start(1, 4, 4, 2), 3, 3), 5), 5, w=n.start(5, 3))
    wanted = {"CONV_2D", "WINOGRAD", "DEPTHWISE_CONV_2D", "WIDE_DEPTHWISE", "FLOATS"}
    wanted |= {"FULLY_CONNECTED", "BATCH_MATMUL"}
    assert needs_of(n, tmp_path) == wanted


def test_sparse_tensors_need_their_reader(tmp_path):
    assert "SPARSE_TENSORS" in needs_of(with_sparse_weights(), tmp_path)


def test_float16_needs_casts(tmp_path):
    n = Network("float16")
    n.unary("TANH", n.start(1, 4))
    assert needs_of(n, tmp_path) == {"TANH", "CAST", "FLOATS"}


@pytest.mark.parametrize(
    "name, needs", [("Mfcc", {"MFCC"}), ("FlexErf", {"FLEX"}), ("My;${own}", set())]
)
def test_custom_operators_are_found_by_name(name, needs, tmp_path):
    n = with_tanh()
    model = schema.ModelT.InitFromPackedBuf(n.build())
    (code,) = model.operatorCodes
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.CUSTOM
    code.customCode = name
    builder = schema.flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    (tmp_path / "custom.tflite").write_bytes(builder.Output())
    assert scan(tmp_path / "custom.tflite", tmp_path) == {"BYTES", *needs}


@pytest.mark.parametrize(
    "length, words", [(None, "no file"), (0, "no .tflite model"), (40, "cut short or damaged")]
)
def test_a_bad_file_is_named(length, words, tmp_path):
    if length is not None:
        (tmp_path / "bad.tflite").write_bytes(mobilenet().build()[:length])
    message = " ".join(scan(tmp_path / "bad.tflite", tmp_path).split())
    assert "bad.tflite" in message and words in message

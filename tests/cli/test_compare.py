"""twite compare. Expected figures are worked out from LiteRT's tensors."""

import json
import math

import numpy as np
import pytest

from support.builder import Model, Quant, Subgraph, options
from support.command import command, needs_shared, refusal, save
from support.comparisons import CODES, WIDTH, chain, dense, litert_tensors
from support.engines import SHARED
from support.graphs import apply, call_once, reshape, variable

X = np.linspace(-1, 1.5, WIDTH, dtype=np.float32)[None]
CODED_X = np.int8(np.round(X / CODES.scale) + CODES.zero_point)
RELU = 1
in_both_types = pytest.mark.parametrize("quantized", [False, True])


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Saves models and arrays in the working folder, and gives their names."""
    monkeypatch.chdir(tmp_path)

    def write(*contents):
        start = len(list(tmp_path.iterdir()))
        kinds = [".npy" if isinstance(each, np.ndarray) else ".tflite" for each in contents]
        paths = [tmp_path / f"file{start + i}{kind}" for i, kind in enumerate(kinds)]
        return [save(path, content).name for path, content in zip(paths, contents)]

    return write


def report(*arguments, status=0):
    found = json.loads(command("compare", *arguments, "--json", status=status).stdout)
    assert found["passed"] is (status == 0)
    return found


def diverging(found):
    return [layer["tensor"]["name"] for layer in found["layers"] if layer["diverges"]]


def pairs(found):
    return {
        layer["tensor"]["name"]: layer["reference_tensor"] and layer["reference_tensor"]["name"]
        for layer in found["layers"]
    }


@in_both_types
@pytest.mark.parametrize("fault", [0, 3, 5])
def test_a_planted_fault_is_named(files, quantized, fault):
    models = files(chain(6, quantized), chain(6, quantized, fault))
    found = report(*models, status=1)
    assert diverging(found) == [f"layer{fault}"] == [found["first_diverging"]["tensor"]["name"]]
    inherited = [layer["error"]["max_error"] > 0.05 for layer in found["layers"]]
    assert inherited == [i >= fault for i in range(6)]
    text = command("compare", *models, status=1).stdout
    assert f"The first layer that diverges is {fault} FULLY_CONNECTED 'layer{fault}'" in text


@in_both_types
def test_the_figures(files, quantized):
    good, bad = chain(3, quantized), chain(3, quantized, fault=1)
    x = CODED_X if quantized else X
    inputs = [x, x[:, ::-1].copy()]
    flags = [word for name in files(*inputs) for word in ("-i", name)]
    found = report(*files(good, bad), *flags, "--backends", "ref", status=1)
    last = good.record.outputs[0]
    wanted, got = (np.array([t[last] for t in litert_tensors(m, *inputs)]) for m in (good, bad))
    scale, zero_point = (CODES.scale, CODES.zero_point) if quantized else (1, 0)
    signal, error = scale * (wanted - float(zero_point)), scale * (wanted.astype(float) - got)
    byte_error = wanted.view(np.uint8).astype(float) - got.view(np.uint8)
    figures = {
        "max_error": np.abs(error).max(),
        "rmse": np.sqrt(np.mean(error**2)),
        "byte_rmse": np.sqrt(np.mean(byte_error**2)),
        "max_steps": np.abs(error).max() / scale,
        "sqnr": 10 * np.log10(np.sum(signal**2) / np.sum(error**2)),
    }
    assert found["runs"] == 2 and found["layers"][-1]["error"] == found["outputs"][0]["error"]
    # The last bits of a float depend on the order of its sum.
    for key in figures if quantized else ("max_error", "rmse", "sqnr"):
        assert found["outputs"][0]["error"][key] == pytest.approx(figures[key], rel=1e-4)
    assert found["layers"][-1]["own_error"]["sqnr"] == "Infinity"


@in_both_types
def test_two_backends_agree(files, quantized):
    found = report(*files(chain(4, quantized)))
    assert found["reference"].endswith(" on ref") and found["subject"].endswith(" on cpu")
    assert [layer["own_error"]["max_error"] <= 1 / 32 for layer in found["layers"]] == [True] * 4
    assert all(layer["ms"] is not None for layer in found["layers"])


def attention(quantized, order, fault=None):
    """Three projections of one input, in any order, and with names that mislead."""
    m = Model()
    x = m.input("float32", [1, WIDTH])
    if quantized:
        x = m.op("QUANTIZE", [x], m.tensor("qint8", [1, WIDTH], CODES, name="codes"))
    parts = {
        seed: dense(m, x, seed, quantized, gain=-1 if seed == fault else 1, name=f"slot{slot}")
        for slot, seed in enumerate(order)
    }
    kind, quant = ("qint8", CODES) if quantized else ("float32", None)
    y = m.op("SUB", [parts[0], parts[1]], m.tensor(kind, [1, WIDTH], quant, name="difference"))
    for result in (parts[2], y) if quantized else (y, parts[2]):
        name = f"real_{result.record.name}"
        real = quantized and m.op("DEQUANTIZE", [result], m.tensor("float32", name=name))
        m.output(real or result)
    return m


def test_float_and_quantized_layers_match_by_what_they_compute(files):
    found = report(*files(attention(False, [0, 1, 2]), attention(True, [2, 0, 1])))
    assert pairs(found) == {
        **{"codes": "t0", "slot0": "slot2", "slot1": "slot0", "slot2": "slot1"},
        **{"difference": "difference", "real_slot0": "slot2", "real_difference": "difference"},
    }
    assert [each["reference_tensor"]["name"] for each in found["outputs"]] == [
        "slot2",
        "difference",
    ]
    assert all(20 < each["error"]["sqnr"] < 60 for each in found["outputs"])


@pytest.mark.parametrize("fault, slot", [(2, "slot0"), (0, "slot1"), (1, "slot2")])
def test_a_faulty_sibling_does_not_take_anothers_place(files, fault, slot):
    models = files(attention(False, [0, 1, 2]), attention(True, [2, 0, 1], fault))
    assert diverging(report(*models, status=1)) == [slot]


def test_a_badly_calibrated_layer_is_named(files):
    m = chain(4, True)
    m.record.tensors[m.record.operators[2].outputs[0]].quantization.scale *= 40
    assert diverging(report(*files(chain(4), m), status=1))[0] == "layer2"


def with_activation(fused, fault=1):
    m = Model()
    x = dense(m, m.input("float32", [1, WIDTH]), 0, activation=RELU if fused else 0, name="sum")
    if not fused:
        x = m.op("RELU", [x], m.tensor("float32", [1, WIDTH], name="relu"))
        x = m.op("RESHAPE", [x, m.constant("int32", [WIDTH])], m.tensor("float32", name="flat"))
    dense(m, dense(m, x, 1, name="second"), 2, gain=fault, name="third")
    return m


def test_a_step_that_one_model_has_fused_or_dropped_breaks_no_match(files):
    fused, apart, faulty = files(with_activation(1), with_activation(0), with_activation(0, 2))
    rest = {"second": "second", "third": "third"}
    assert pairs(report(fused, apart)) == {"sum": None, "relu": "sum", "flat": "sum", **rest}
    assert pairs(report(apart, fused)) == {"sum": "relu", **rest}
    assert diverging(report(fused, faulty, status=1)) == ["third"]
    assert "1 of 5 layers are not judged" in command("compare", fused, apart).stdout


def test_inputs_match_by_name(files):
    def difference(names):
        m = Model()
        inputs = {name: m.input("float32", [4], name=name) for name in names}
        apply(m, "SUB", inputs["a"], inputs["b"])
        return m

    found = report(*files(difference("ab"), difference("ba")), "--max-error", 0)
    assert found["layers"][0]["own_error"]["max_error"] == 0


def write_dump(folder, model, sequences, raw=False):
    """What `twite dump` would write if LiteRT were the engine."""
    folder.mkdir()
    entries = []
    for sequence, inputs in enumerate(sequences):
        for step, tensors in enumerate(litert_tensors(model, *inputs)):
            for order, (index, values) in enumerate(tensors.items()):
                name = f"dump_{sequence:03}_seq_{step:03}_order_{order:03}_tensor_{index:03}"
                if raw and order:
                    values.tofile(folder / name)
                if not raw:
                    np.save(folder / name, values)
                entry = {"file": name + ".npy", "sequence": sequence, "step": step, "index": index}
                role = "result" if order else "input"
                entries.append({**entry, "role": role, "name": model.record.tensors[index].name})
    if not raw:
        (folder / "index.json").write_text(json.dumps({"tensors": entries}))
    return folder


@in_both_types
@pytest.mark.parametrize("raw", [False, True])
def test_a_fault_is_found_against_a_dump(files, tmp_path, quantized, raw):
    x = CODED_X if quantized else X
    dump = write_dump(tmp_path / "dump", chain(5, quantized), [[x]], raw)
    good, bad, given = files(chain(5, quantized), chain(5, quantized, fault=2), x)
    flags = ["-i", given] if raw else []
    assert diverging(report(good, dump, *flags)) == []
    assert diverging(report(bad, dump, *flags, status=1)) == ["layer2"]


def stateful():
    m = Model()
    x, state = m.input("float32", [1, WIDTH]), m.tensor("float32", [1, 3], variable=True)
    constants = [m.constant("float32", m.values("float32", s)) for s in ([3, WIDTH], [3, 3], [3])]
    m.op("RNN", [x, *constants, state], m.tensor("float32", [1, 3]), options("RNNOptions"))
    return m


def test_state_is_reset_between_runs_unless_it_is_kept(files):
    m = stateful()
    steps = [tensors[m.record.outputs[0]] for tensors in litert_tensors(m, X, X)]
    model, x, first, second = files(m, X, *steps)
    flags = ["-i", x, "-i", x, "--min-sqnr", 90]
    report(model, first, first, *flags)
    report(model, first, second, *flags, status=1)
    report(model, first, second, *flags, "--keep-state")
    report(model, *flags)
    command("run", model, "-i", x, x, "-o", "many")
    assert report(model, "many", *flags)["runs"] == 2


def test_a_tolerance_fails_for_an_output_that_the_dump_lacks(files, tmp_path):
    dump = write_dump(tmp_path / "dump", chain(2), [[X]], raw=True)
    max(dump.iterdir()).unlink()
    model, x = files(chain(2), X)
    (output,) = report(model, dump, "-i", x, "--max-error", 1, status=1)["outputs"]
    assert "no reference" in output["failure"]


def test_state_follows_the_sequences_of_a_dump(files, tmp_path):
    m = stateful()
    dump = write_dump(tmp_path / "dump", m, [[X, X, -X], [X, 2 * X]])
    found = report(*files(m), dump, "--min-sqnr", 90)
    assert found["runs"] == 5 and found["layers"][0]["own_error"]["rmse"] < 1e-3


@in_both_types
@pytest.mark.parametrize("writer", [["dump"], ["dump", "--real-output"], ["run"]])
def test_it_reads_what_the_other_commands_write(files, quantized, writer):
    good, bad, x = files(chain(3, quantized), chain(3, quantized, 1), CODED_X if quantized else X)
    command(*writer, good, "-i", x, "-o", "saved")
    report(good, "saved", "-i", x, "--max-error", 1e-5)
    found = report(bad, "saved", "-i", x, "--max-error", 1e-5, status=1)
    assert diverging(found) == (["layer1"] if "dump" in writer else [])


def echo_codes():
    m = Model()
    reshape(m, m.input("qint8", [4], Quant(0.5)), [4])
    return m


@pytest.mark.parametrize(
    "flag, passes, fails",
    [
        ("--max-error", 1.5, 1.4),
        ("--max-rmse", 0.75, 0.74),
        ("--max-steps", 3, 2),
        ("--min-sqnr", 20 * math.log10(20 / 3) - 0.01, 20 * math.log10(20 / 3) + 0.01),
    ],
)
@pytest.mark.parametrize(
    "expected", [np.int8([10] * 4), np.float64([5] * 4)], ids=["stored", "real"]
)
def test_tolerances_set_the_exit_status(files, expected, flag, passes, fails):
    model, x, saved = files(echo_codes(), np.int8([10, 13, 10, 10]), expected)
    report(model, saved, "-i", x, flag, passes)
    assert (
        "Output 0 't2' " in command("compare", model, saved, "-i", x, flag, fails, status=1).stdout
    )


def test_layer_limits(files):
    models = files(chain(3, True), chain(3, True, fault=1))
    for flags in (["--layer-sqnr", 0], ["--layer-steps", 255], ["--outputs-only"]):
        report(*models, *flags)
    report(*files(chain(3), chain(3, True)), "--layer-sqnr", 60, status=1)


def test_saved_outputs_of_every_format(files, tmp_path):
    m = Model()
    x = m.input("float32", [2])
    m.output(apply(m, "NEG", x), apply(m, "ABS", x))
    model, given, nan, longer = files(m, *map(np.float32, ([1, -2], [-1, np.nan], [1, 2, 3])))
    np.savez("both.npz", t2=[1.0, 2.0], t1=[-1.0, 2.0])
    save(tmp_path / "first.txt", b"\xef\xbb\xbf-1,\r\n2\r\n")
    save(tmp_path / "second.bin", np.float32([1, 2]).tobytes())
    report(model, "both.npz", "-i", given, "--max-error", 0)
    report(model, "first.txt", "second.bin", "-i", given, "--max-error", 0)
    failures = [o["failure"] for o in report(model, nan, longer, "-i", given, status=1)["outputs"]]
    assert failures == ["has a NaN or an infinity on one side only", "differs in its size"]


def test_layers_that_use_resources_are_compared_but_not_judged(files):
    m = Model()
    start = Subgraph(m)
    start.op("ASSIGN_VARIABLE", [variable(start), start.constant("float32", [2])], [])
    call_once(m, start.index)
    state = m.op("READ_VARIABLE", [variable(m)], m.tensor("float32", [1]))
    apply(m, "MUL", state, m.input("float32", [1]))
    read, product = report(*files(m))["layers"]
    assert read["own_error"] is None and read["error"]["rmse"] == product["own_error"]["rmse"] == 0


def test_an_input_that_has_data_in_the_file_is_still_fed(files):
    m = Model()
    x = m.constant("float32", [1, 2])
    m.record.inputs.append(x.index)
    apply(m, "NEG", x)
    (layer,) = report(*files(m))["layers"]
    assert layer["own_error"]["max_error"] == 0


def test_strings_signatures_and_shapes(files):
    m = chain(1)
    other = Subgraph(m)
    words = other.input("string", [1], signature=[-1])
    other.output(result := reshape(other, reshape(other, words, [-1, 1]), [-1]))
    m.signature("words", other, {"x": words}, {"y": result})
    found = report(*files(m), "--signature", "words", "--shape", "3", "--max-error", 0)
    assert [layer["tensor"]["shape"] for layer in found["layers"]] == [[3, 1], [3]]
    assert all(layer["own_error"]["max_error"] == 0 for layer in found["layers"])


def test_refusals(files, tmp_path):
    dump = write_dump(tmp_path / "dump", chain(2), [[X]])
    model, renamed, other, x = files(chain(2), chain(2, name=str), echo_codes(), X)
    (tmp_path / "empty").mkdir()
    for arguments, message in (
        ([model, other], "has shape [4] in file3.tflite, but [1,16] in file1.tflite"),
        ([model, x], "give the inputs"),
        ([model, x, x, "-i", x], "the inputs make 1 run, but 2 are saved"),
        ([model, x, "-i", x, "--reference", "cpu"], "no meaning for saved outputs"),
        ([model, "missing.npy", "-i", x], "missing.npy"),
        ([model, "--max-steps", 1], "needs an integer output"),
        ([model, x, "-i", x, "--layer-sqnr", 30], "needs layers"),
        ([model, "empty"], "empty holds nothing"),
        ([renamed, dump], "a dump of another model"),
        ([model, "--html", "missing/page.html"], "missing/page.html"),
    ):
        assert message in refusal("compare", *arguments)
    index = dump / "index.json"
    index.write_text(index.read_text().replace('"dump_', '"../dump_'))
    assert "outside the folder" in refusal("compare", model, dump)
    index.write_text("[]")
    assert "not the index of a dump" in refusal("compare", model, dump)


@needs_shared
def test_a_real_model_against_its_quantized_form():
    found = report(*(SHARED / f"models/mlperf_tiny_resnet8_{t}.tflite" for t in ("f32", "int8")))
    assert len(found["layers"]) == 16 and all(layer["own_error"] for layer in found["layers"])

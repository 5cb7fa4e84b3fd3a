"""The command as Arm NN's ExecuteNetwork."""

import json
import os
import re
import subprocess

import numpy as np
import pytest

from support.builder import Quant, options
from support.command import echo, save
from support.engines import on_litert, results
from support.layers import Network
from support.tools import quantized_relu, sum_and_difference, tool, two_signatures

SWITCHES = """--allow-expanded-dims --bf16-turbo-mode --concurrent --enable-fast-math
    --import-inputs-if-aligned --parse-unsupported --save-cached-network""".split()  # noqa: SIM905
VALUED = """--MLGOTuningFilePath --counter-capture-period --dynamic-backends-path --file-format
    --incoming-capture-file --input-type --model-format --outgoing-capture-file --output-type
    --thread-pool-size --tuning-level --tuning-path""".split()  # noqa: SIM905


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "pair.tflite", sum_and_difference())
    save(tmp_path / "relu.tflite", quantized_relu())
    for name, text in {"a": "1 2 3", "b": "0.5,0.25:\n4\n", "c": "10\t20 30"}.items():
        (tmp_path / name).write_text(text)


def execute(*flags, model="pair.tflite", **extra):
    return tool("ExecuteNetwork", "-m", model, "-c", "CpuAcc", *flags, **extra).stdout


def fatal(*flags, **extra):
    (line,) = (text for text in execute(*flags, status=1, **extra).splitlines() if "Fatal" in text)
    assert line.startswith("Fatal: ")
    return line


def plain_lines(output):
    return [line for line in output.splitlines() if not re.match("Info: |Warning: ", line)]


def values(output):
    return [line for line in plain_lines(output) if re.match(r"\w*: ", line)]


def errors(output):
    return [float(x) for x in re.findall(r"^Byte level root mean square error: (.*)", output, re.M)]


def byte_error(expected, actual):
    a, b = (np.frombuffer(x.tobytes(), np.uint8).astype(float) for x in (expected, actual))
    return pytest.approx(np.sqrt(np.mean((a - b) ** 2)), rel=1e-5)


def test_the_parser_path_describes_prints_and_writes(tmp_path):
    output = execute("-d", "a,b", "-w", "first,second")
    assert plain_lines(output) == [
        "===== Network Info =====",
        "Inputs in order:",
        "a, [1,3], Float32",
        "b:0, [1,3], Float32",
        "Outputs in order:",
        "sum, [1,3], Float32",
        "difference, [1,3], Float32",
        "",
        "sum: 1.500000 2.250000 7.000000 ",
        "difference: 0.500000 1.750000 -1.000000 ",
    ]
    assert "Info: Writing output: sum bindingId: '512' of iteration: 1 to file: 'first'" in output
    for label in ("Initialization", "Optimization", "Inference"):
        assert re.search(rf"^Info: {label} time: \d+\.\d\d ms", output, re.M)
    assert (tmp_path / "first").read_text() == "sum, Float32 : 1.5 2.25 7 "
    assert (tmp_path / "second").read_text() == "difference, Float32 : 0.5 1.75 -1 "


@pytest.mark.parametrize("executor", ["delegate", "opaquedelegate", "tflite"])
def test_the_interpreter_paths_keep_the_models_order(executor, tmp_path):
    output = execute("-T", executor, "-d", "a,b")
    assert "Network Info" not in output
    assert [line.split(":")[0] for line in values(output)] == ["difference", "sum"]
    assert values(execute("-T", executor, "-d", "a,b", "-w", "x,y.npy")) == [
        "difference: ",
        "sum: ",
    ]
    assert (tmp_path / "x").read_text() == "0.500000 1.750000 -1.000000 "
    assert np.load("y.npy").tolist() == [[1.5, 2.25, 7]]


@pytest.mark.parametrize("executor", ["parser", "delegate"])
def test_iterations_go_round_the_files_even_when_quiet(executor):
    written = "0.npy,1.npy"
    output = execute("-T", executor, "-N", "-I3", "-o", "sum", "-d", "a,a,a,b,c,c", "-w", written)
    assert values(output) == []
    assert output.count("Info: Inference time: ") == 3
    assert [np.load(f).tolist() for f in written.split(",")] == [[[20, 40, 60]], [[1.5, 2.25, 7]]]


def test_names_order_the_files_and_shapes_resize(tmp_path):
    (tmp_path / "long").write_text("1 1 1 2 2 2")
    output = execute("-i", "b:0, a", "-s", "1,3:2,3", "-d", "a,long", "-o", "difference,sum")
    assert "Inputs in order:\nb:0, [1,3], Float32\na, [2,3], Float32\n" in output
    assert values(output)[0] == "difference: " + "".join(f"{v:f} " for v in (0, -1, -2, 1, 0, -1))


def test_without_data_the_inputs_are_zeros():
    output = execute()
    assert "Warning: The input data was generated" in output
    assert values(output)[0] == "sum: 0.000000 0.000000 0.000000 "


def test_quantized_values(tmp_path):
    (tmp_path / "x").write_text("-100 -3.0 1.9 127")
    output = execute("-d", "x", model="relu.tflite")
    assert "x, [1,4], QAsymmS8 Quantization Offset: -3 Quantization scale: 0.5\n" in output
    assert "Warning: x: 1 of the values lose a fraction" in output
    assert values(output) == ["y: -3 -3 1 127 "]
    (tmp_path / "x").write_text("-1 0 1.5 20")
    assert values(execute("-qd", "x", model="relu.tflite")) == ["y: -3 -3 0 37 "]
    output = execute("--quantize-input=true", "-l", "-d", "x", "-w", "y", model="relu.tflite")
    assert values(output) == ["y: 0.000000 0.000000 1.500000 20.000000 "]
    assert (tmp_path / "y").read_text() == "y, Float32 : 0 0 1.5 20 "


@pytest.mark.parametrize(
    "type, name, text, printed",
    [
        ("qint16", "QSymm16", "-32768 7", "-32768 7"),
        ("quint8", "QAsymmU8", "255 7", "255 7"),
        ("float16", "Float16", "0.1 -2", "0.099976 -2.000000"),
        ("float32", "Float32", "0.333333333 1e-9", "0.333333 0.000000"),
        ("float32", "Float32", "nan -inf", "nan -inf"),
        ("int32", "Signed32", "2147483647 -1", "2147483647 -1"),
        ("int64", "Signed64", "9007199254740993 -1", "9007199254740993 -1"),
        ("bool", "Boolean", "1 0", "1 0"),
        ("string", "string", "one\ntwo", "one two"),
    ],
)
@pytest.mark.parametrize("executor", ["parser", "delegate"])
def test_every_type_compares_equal_to_its_own_file(type, name, text, printed, executor, tmp_path):
    quant = Quant(0.25) if type.startswith("q") else None
    model = save(tmp_path / "echo.tflite", echo(type, [2], quant, name="odd, name : 1"))
    (tmp_path / "x").write_text(text)
    flags = ["-T", executor, "-d", "x"]
    assert f"odd, name : 1: {printed} \n" in execute(*flags, model=model)
    execute(*flags, "-w", "saved", model=model)
    if executor == "parser":
        assert (tmp_path / "saved").read_text().startswith(f"odd, name : 1, {name} : ")
    assert errors(execute(*flags, "-C", "saved", model=model)) == [0]


@pytest.mark.parametrize(
    "saved", ["y, QAsymmS8 : -3 -3 10 21 ", "y: -3 -3 10 21", "\ufeff-3\r\n-3\r\n10\r\n21\r\n"]
)
def test_the_smallest_difference_fails(saved, tmp_path):
    (tmp_path / "x").write_text("-9 -3 10 20")
    (tmp_path / "saved").write_text(saved)
    output = execute("-d", "x", "-C", "saved", model="relu.tflite", status=1)
    assert errors(output) == [0.5]
    assert (
        "y: 1 of 4 values differ, by at most 0.5; their real values have an RMSE of 0.25" in output
    )


def test_saved_outputs_follow_the_sets_and_the_order(tmp_path):
    wrong = np.float32([[20, 40, 61]])
    for name, array in [("0", [[1.5, 2.25, 7]]), ("1", [[0.5, 1.75, -1]]), ("2", wrong)]:
        np.save(name, np.float32(array))
    (tmp_path / "3").write_text("0 0 0")
    output = execute("-d", "a,b,c,c", "-I", 4, "-C", "0.npy,1.npy,2.npy,3", status=1)
    assert errors(output) == [0, 0, byte_error(wrong, np.float32([20, 40, 60])), 0]


def rounded_differently(variant, tmp_path):
    """A model, with its input in x.npy and each backend's output in a file of that name."""
    n = Network(variant)
    x = n.start(1, 8, 8, 32)
    for _ in range(4):
        x = n.conv(x, 16, 3)
    model = save(tmp_path / "conv.tflite", n)
    np.save("x", n.feeds[0][0])
    for backend in ("CpuRef", "CpuAcc"):
        tool("ExecuteNetwork", "-m", model, "-c", backend, "-d", "x.npy", "-Nw", f"{backend}.npy")
    wanted = results(on_litert(n.build()), n.feeds)[0]
    np.testing.assert_allclose(np.load("CpuRef.npy"), wanted, 0, 1e-4)
    assert not np.array_equal(np.load("CpuRef.npy"), np.load("CpuAcc.npy"))
    return model


@pytest.mark.parametrize("flags", [["-A"], ["-B", "CpuRef"], ["-C", "CpuRef.npy"]])
@pytest.mark.parametrize("variant", ["float32", "qint8"])
def test_rounding_is_reported_and_passes(variant, flags, tmp_path):
    model = rounded_differently(variant, tmp_path)
    output = execute("-d", "x.npy", "-N", "-I2", *flags, model=model)
    assert errors(output) == [byte_error(np.load("CpuRef.npy"), np.load("CpuAcc.npy"))]
    reason = "the file has what CpuRef gives" if "-C" in flags else "only by its rounding"
    assert ("the rounding of floats" if variant == "float32" else reason) in output


@pytest.mark.parametrize("variant, change", [("float32", 0.01), ("qint8", 1)])
@pytest.mark.parametrize("backend", ["CpuRef", "CpuAcc"])
def test_one_changed_value_is_no_rounding(variant, change, backend, tmp_path):
    model = rounded_differently(variant, tmp_path)
    saved = np.load(f"{backend}.npy")
    saved.flat[saved.argmin()] += change
    np.save("saved", saved)
    assert "more than rounding" in fatal("-d", "x.npy", "-NC", "saved.npy", model=model)


@pytest.mark.parametrize("flags", [["-A"], ["-B", "CpuRef"]])
def test_a_layer_that_diverges_fails_and_is_named(flags, tmp_path):
    """Floats lose the small terms of this sum, which `ref` keeps."""
    assert errors(execute("-d", "a,b", *flags)) == [0, 0]
    n = Network("float32")
    weights = n.constant("float32", [[2**30] * 64 + [1] * 64 + [-(2**30)] * 64] * 4)
    n.unary("NEG", n.fully_connected(n.unary("ABS", n.start(1, 192)), 4, w=weights))
    np.save("x", np.ones((1, 192), np.float32))
    output = execute("-d", "x.npy", *flags, model=save(tmp_path / "sum.tflite", n), status=1)
    assert "the first layer that diverges is FULLY_CONNECTED:0:1" in output


def test_a_first_run_does_not_excuse_one_with_state(tmp_path):
    n = Network("float32")
    x, state = n.start(1, 1), n.tensor("float32", [1, 1], variable=True)
    weights = [n.constant("float32", values) for values in ([[1]], [[1]], [1])]
    n.op("RNN", [x, *weights, state], n.tensor("float32", [1, 1]), options("RNNOptions"))
    model = save(tmp_path / "counter.tflite", n)
    (tmp_path / "one").write_text("1")
    assert errors(execute("-C", "one", model=model)) == [0]
    assert "more than rounding" in fatal("-C", "one", "-I2", model=model)


def test_the_threshold_ends_the_run():
    output = execute("-r", "1e-9", "-I", 5, status=1)
    assert output.count("Info: Inference time") == 1
    assert "Info: Threshold time: 0.00 ms\nInfo: Threshold time - Inference time: " in output
    assert output.endswith(
        "Fatal: Elapsed inference time is greater than provided threshold time.\n"
    )
    assert "Info: Threshold time: 100000.00 ms" in execute("--threshold-time=100000")


def test_a_subgraph_by_its_number(tmp_path):
    model = save(tmp_path / "two.tflite", two_signatures())
    (tmp_path / "x").write_text("2 3")
    assert values(execute("-x", 1, "-d", "x", model=model)) == ["t1: 4.000000 9.000000 "]
    assert "there is no subgraph 2" in fatal("-x", 2, model=model)


def test_layers_are_printed_and_saved(tmp_path):
    folder = tmp_path / "ArmNNIntermediateLayerOutputs"
    folder.mkdir()
    (folder / "stale.numpy").touch()
    output = execute("-pF", "-d", "a,b", env=os.environ | {"TMPDIR": str(tmp_path)})
    layers = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    assert [layer["layerName"] for layer in layers] == ["ADD:0:0", "SUB:0:1"]
    assert layers[1] == {
        **{"layerGuid": 1, "layerName": "SUB:0:1", "outputSlot": 0, "shape": [1, 3]},
        **{"min": -1, "max": 1.75, "data": [[0.5, 1.75, -1]]},
    }
    assert sorted(os.listdir(folder)) == ["ADD:0:0.numpy", "SUB:0:1.numpy"]
    assert np.load(folder / "ADD:0:0.numpy").tolist() == [[1.5, 2.25, 7]]


def test_a_link_in_place_of_the_layers_folder_is_refused(tmp_path):
    (tmp_path / "precious").mkdir()
    (kept := tmp_path / "precious" / "kept.numpy").touch()
    (tmp_path / "ArmNNIntermediateLayerOutputs").symlink_to("precious")
    assert "is not a folder of this user's" in fatal("-F", env=os.environ | {"TMPDIR": "."})
    assert kept.exists()


def test_the_graph_goes_beside_the_model(tmp_path):
    execute("-v")
    assert re.match(r"digraph.*ADD.*SUB", (tmp_path / "pair.dot").read_text(), re.S)


def profile_of(output):
    return json.loads(re.search(r"^{$.*^}$", output, re.M | re.S)[0])["ArmNN"]


def test_the_profile_has_arm_nns_keys_and_twites_table():
    output = execute("-e", "-I", 3, "--output-network-details")
    profile = profile_of(output)
    sections = ["optimize_measurements_#1", "loaded_network_measurements_#2"]
    assert list(profile) == ["Graph", *sections, "inference_measurements_#3"]
    steps = profile["inference_measurements_#3"]["Execute_#4"]
    assert list(steps) == ["type", "Wall clock time_#4", "ADD_Execute_#5", "SUB_Execute_#6"]
    add, sub = steps["ADD_Execute_#5"], steps["SUB_Execute_#6"]
    assert [step["GUID"] for step in profile["Graph"]] == [add["GUID"], sub["GUID"]]
    measured = [steps["Wall clock time_#4"], add["Wall clock time_#5"], sub["Wall clock time_#6"]]
    assert {(m["type"], m["unit"], len(m["raw"])) for m in measured} == {("Measurement", "us", 3)}
    assert measured[0]["raw"] == pytest.approx(np.add(measured[1]["raw"], measured[2]["raw"]))
    assert "GMAC/s" in output
    assert list(profile_of(execute("-e", "--output-network-details-only"))) == ["Graph"]
    assert "GMAC/s" in execute("-a", "-g", "--timeline-profiling")


def test_flags_without_a_meaning_get_a_line_each():
    output = execute(*SWITCHES, *(f"{flag}=1" for flag in VALUED), "--infer-output-shape=false")
    warned = re.findall(r"^Warning: (\S+) has no effect in twite$", output, re.M)
    assert sorted(warned) == sorted(SWITCHES + VALUED)


def test_backends_are_a_list_of_preferences():
    run = ["ExecuteNetwork", "-m", "pair.tflite", "-e", "--output-network-details-only"]
    output = tool(*run, "-c", "EthosNAcc,CpuRef", "--compute=CpuAcc").stdout
    assert "Warning: there is no backend 'EthosNAcc'" in output
    assert profile_of(output)["Graph"][0]["Kernel"] == "reference"
    assert profile_of(tool(*run, "-c", "CpuAcc,CpuRef").stdout)["Graph"][0]["Kernel"] != "reference"
    assert "None of the preferred backends [X ]" in tool(*run, "-c", "X", status=1).stdout
    assert "--compute is required" in tool(*run, status=1).stdout


def test_a_missing_gpu_is_passed_over_only_for_another_backend():
    run = ["ExecuteNetwork", "-m", "pair.tflite", "-d", "a,b", "-c"]
    environment = os.environ | {"TWITE_OPENCL_LIBRARY": "libmissing.so"}
    for backends in (["GpuAcc,CpuAcc"], ["GpuAcc", "-c", "CpuRef", "-B", "GpuAcc,CpuAcc"]):
        assert "sum: 1.5" in tool(*run, *backends, env=environment).stdout
    for backends in (["GpuAcc"], ["CpuAcc", "-B", "GpuAcc"]):
        output = tool(*run, *backends, env=environment, status=1).stdout
        assert "Fatal: None of the preferred backends [GpuAcc ]" in output


@pytest.mark.parametrize(
    "flags, message",
    [
        (["-d", "a"], "has 1 files, which is not a multiple of the 2 inputs"),
        (["-d", "a,missing"], "missing: cannot"),
        (["-d", "a,short"], "short has 2 values, but input 1 'b:0' takes 3"),
        (["-d", "a,long"], "long has 4 values"),
        (["-d", "a,bad"], "bad: line 1, column 3: got 'x'"),
        (["-d", "a,whole.npy"], "whole.npy holds int32"),
        (["-w", "one"], "not a multiple of the 2 outputs"),
        (["-w", "/dev/full,two"], "/dev/full: cannot write the file"),
        (["-R", "-d", "a,b,a,b"], "only one set of files"),
        (["-C", "typed,a"], "typed holds Signed32, but output 1 'sum' is Float32"),
        (["-i", "a"], "has 1 names, but the model has 2 inputs"),
        (["-i", "a,a"], "names 'a' twice"),
        (["-o", "product"], "'difference'"),
        (["-i", "a,b:0", "-s", "1,3"], "has 1 shapes, but --input-name has 2 names"),
        (["-s", "1,-3"], "takes shapes such as"),
        (["-r", "-1"], "--threshold-time takes a number"),
        (["-T", "gpu"], "takes one of parser"),
        (["-I", 2**31], "from 1 to 2147483647"),
        (["--number-of-threads", 65], "from 0 to 64"),
        (["--serialize-to-armnn"], "cannot write an .armnn file"),
        (["--infer-output-shape", "--allow-expanded-dims"], "cannot be used together"),
        (["--bf16-turbo-mode"], "needs --enable-fast-math"),
        (["--timeline-profiling"], "needs --enable-external-profiling"),
        (["--output-network-details"], "need --event-based-profiling"),
        (["--nonsense"], "unknown option '--nonsense'"),
        (["-m", "a"], "a: "),
    ],
)
def test_mistakes_are_fatal(flags, message, tmp_path):
    texts = {"short": "1 2", "long": "1 2 3 4", "bad": "1 x 3", "typed": "sum, Signed32 : 0 0 0"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    np.save("whole", np.int32([[1, 2, 3]]))
    assert message in fatal(*flags)


def test_an_error_is_seen_once_on_each_stream():
    apart = tool("ExecuteNetwork", "-c", "CpuAcc", status=1)
    assert apart.stdout == apart.stderr != ""
    streams = {"capture_output": False, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    assert tool("ExecuteNetwork", "-c", "CpuAcc", status=1, **streams).stdout == apart.stdout


def test_no_arguments_give_the_help():
    output = tool("ExecuteNetwork").stdout
    assert output == tool("ExecuteNetwork", "--help").stdout
    assert all(flag in output for flag in ["--model-path", *SWITCHES, *VALUED])
    assert output.endswith(": [ CpuAcc, CpuRef, GpuAcc ]\n")

"""The command as TensorFlow Lite's benchmark_model."""

import re
import struct

import numpy as np
import pytest
from ai_edge_litert.profiling_info_pb2 import BenchmarkProfilingData
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

from support.builder import Model, encode
from support.command import echo, save
from support.graphs import apply
from support.tools import sum_and_difference, tool, two_signatures

BRIEF = {"num_runs": 4, "min_secs": 0, "warmup_runs": 2, "warmup_min_secs": 0}
NUMBER = r"[\d.e+-]+"
A, B = np.float32([1, 2, 3, 4, 5, 6]), np.float32([0.5, 0.25, 4])
FILES = {
    "input_layer": "b:0,a",
    "input_layer_shape": "1,3:2,3",
    "input_layer_value_files": "a:a.raw,b::0:b.raw",
}
DIFFERENCE, SUM = (A.reshape(2, 3) - B).ravel(), (A.reshape(2, 3) + B).ravel()


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "pair.tflite", sum_and_difference())
    A.tofile("a.raw")
    B.tofile("b.raw")


def benchmark(*words, status=0, **flags):
    flags = {"graph": "pair.tflite"} | BRIEF | flags
    return tool("benchmark_model", *words, *(f"--{k}={v}" for k, v in flags.items()), status=status)


def counts(output):
    return [int(n) for n in re.findall(r"^INFO: count=(\d+)", output, re.M)]


def fields(message):
    """By number, as protobuf reads a message that it has no schema for."""
    found = {}
    for field in UnknownFieldSet(Empty.FromString(message)):
        is_float = field.wire_type == 5
        value = struct.unpack("f", struct.pack("I", field.data))[0] if is_float else field.data
        found.setdefault(field.field_number, []).append(value)
    return found


def test_the_log():
    output = benchmark(num_threads=2, report_peak_memory_footprint="true").stdout
    loop = (
        r"INFO: Running benchmark for at least {} iterations and at least 0 seconds but terminate"
    )
    series = rf"INFO: count={{}} (first=\d+ curr=\d+ min=\d+ max=\d+ avg={NUMBER} std=\d+|curr=.*)"
    series += r" p5=\d+ median=\d+ p95=\d+\n"
    expected = [
        "INFO: STARTING!",
        r"INFO: Log parameter values verbosely: \[0\]",
        r"INFO: Min num runs: \[4\]",
        r"INFO: Min runs duration \(seconds\): \[0\]",
        r"INFO: Num threads: \[2\]",
        r"INFO: Min warmup runs: \[2\]",
        r"INFO: Min warmup runs duration \(seconds\): \[0\]",
        r"INFO: Report the peak memory footprint: \[1\]",
        r"INFO: Graph: \[pair.tflite\]",
        r"INFO: Signature to run: \[\]",
        "INFO: Loaded model pair.tflite",
        rf"INFO: The input model file size \(MB\): {len(sum_and_difference().build()) / 1e6:g}",
        rf"INFO: Initialized session in {NUMBER}ms\.",
        *(loop.format(2) + " if exceeding 150 seconds.", series.format(2)),
        *(loop.format(4) + " if exceeding 150 seconds.", series.format(4)),
        r"INFO: Inference timings in us: Init: \d+, First inference: \d+, "
        rf"Warmup \(avg\): {NUMBER}, Inference \(avg\): {NUMBER}",
        r"INFO: Memory footprint delta from the start of the tool \(MB\): "
        rf"init={NUMBER} overall={NUMBER}",
        rf"INFO: Overall peak memory footprint \(MB\) via periodic monitoring: {NUMBER}\n",
    ]
    assert re.fullmatch("\n".join(expected), output), output


def test_the_defaults():
    output = tool("benchmark_model", "--graph=pair.tflite", "--verbose=1", "--max_secs=0").stdout
    for runs, seconds in [(1, 0.5), (50, 1)]:
        assert f"at least {runs} iterations and at least {seconds} seconds" in output
    assert "INFO: Num threads: [-1]\n" in output
    assert counts(output) == [1, 1]


def test_the_limits_of_the_loop():
    assert counts(benchmark(dry_run="true").stdout) == [0, 0]
    assert counts(benchmark(num_runs=1, min_secs=0.2).stdout)[1] > 1
    # However slow the machine is, the pauses alone use up the time.
    for pace in [{"run_delay": 0.1}, {"run_frequency": 10}]:
        assert counts(benchmark(num_runs=1000, max_secs=0.15, **pace).stdout)[1] <= 3


def test_only_the_first_of_each_flag_with_an_equals_sign_counts():
    output = benchmark("--num_runs=3", "--enable_op_profiling", "--num_thread=2", "word").stdout
    left = "--enable_op_profiling --num_thread=2 word --num_runs=4"
    assert f"WARN: Unconsumed cmdline flags: {left}\n" in output
    assert counts(output) == [2, 3]
    assert "Run Order" not in output


def test_inputs_from_files_and_outputs_to_files(tmp_path):
    benchmark(**FILES, output_filepath="out.raw", output_proto_filepath="out.pb")
    assert np.fromfile("out.raw", np.float32).tolist() == [*DIFFERENCE, *SUM]
    (features,) = fields((tmp_path / "out.pb").read_bytes())[1]
    entries = [fields(entry) for entry in fields(features)[1]]
    saved = {entry[1][0]: fields(fields(entry[2][0])[2][0])[1][0] for entry in entries}
    assert saved == {b"difference": DIFFERENCE.tobytes(), b"sum": SUM.tobytes()}


def test_ranges_and_names_that_the_model_lacks(tmp_path):
    model = save(tmp_path / "echo.tflite", echo("int32", [1]))
    flags = {"input_layer": "x:0", "input_layer_shape": 200, "input_layer_value_range": "x:0,-1,1"}
    done = benchmark(graph=model, **flags, output_filepath="out", output_proto_filepath="out.pb")
    assert "WARN: Tensor # 0 is named t0 but flags call it x:0\n" in done.stdout
    drawn = np.fromfile("out", np.int32)
    assert (len(drawn), set(drawn)) == (200, {-1, 0, 1})
    varints = {-1: b"\xff" * 9 + b"\x01", 0: b"\x00", 1: b"\x01"}
    assert (tmp_path / "out.pb").read_bytes().endswith(b"".join(varints[x] for x in drawn))


@pytest.mark.parametrize(
    "name, strings", [("s.txt", [b"one", b"", b"a\nb"]), ("s.pb", [b"one\0\0a\nb\0"])]
)
def test_strings(name, strings, tmp_path):
    model = save(tmp_path / "echo.tflite", echo("string", [len(strings)]))
    (tmp_path / name).write_bytes(b"one\0\0a\nb\0")
    benchmark(
        graph=model, input_layer="t0", input_layer_value_files=f"t0:{name}", output_filepath="o"
    )
    assert (tmp_path / "o").read_bytes() == encode(np.array(strings, object), "string")


def test_signatures(tmp_path):
    model = save(tmp_path / "two.tflite", two_signatures())
    listed = benchmark(graph=model, list_signatures="true").stdout
    assert re.findall("-> Signature Key: (.*)", listed) == ["negate", "square"]
    assert counts(listed) == []
    np.float32([2, 3]).tofile("x")
    flags = {"input_layer": "x", "input_layer_value_files": "x:x", "output_filepath": "y"}
    assert "WARN: the model has 2 signatures" in benchmark(graph=model, **flags).stdout
    assert list(np.fromfile("y", np.float32)) == [-2, -3]
    output = benchmark(graph=model, signature_to_run_for="square", **flags).stdout
    assert "INFO: Using signature: square\n" in output
    assert list(np.fromfile("y", np.float32)) == [4, 9]


def test_the_result_file_repeats_the_log(tmp_path):
    output = benchmark(result_file_path="result.pb").stdout
    result = fields((tmp_path / "result.pb").read_bytes())
    latency, miscellany = fields(result[2][0]), fields(result[4][0])
    mean = float(re.search(rf"Inference \(avg\): ({NUMBER})", output)[1])
    assert latency[1] == [pytest.approx(mean / 1000, rel=1e-4)]
    assert latency[2] <= latency[6] <= latency[5] <= latency[7] <= latency[3]
    assert (miscellany[2], miscellany[3]) == ([4], [2])


def test_the_profile_has_a_row_for_each_step():
    output = benchmark(enable_op_profiling="true").stdout
    titles = re.findall(r"^={30} (.*) ={30}$", output, re.M)
    assert titles == ["Run Order", "Top by Computation Time", "Summary by node type"]
    rows = [[cell.strip() for cell in line.split("\t")[1:]] for line in output.splitlines()]
    head, add, sub = [row for row in rows if row][:3]
    assert head[:3] + head[-2:] == [
        "[node type]",
        "[first]",
        "[avg ms]",
        "[times called]",
        "[Name]",
    ]
    assert [(row[0], *row[-2:]) for row in (add, sub)] == [
        ("ADD", "1", "[sum]:0"),
        ("SUB", "1", "[difference]:1"),
    ]
    assert sub[4] == "100.000%"
    assert "Number of nodes executed: 2\n" in output
    assert "Timings (microseconds): count=4 " in output
    assert "GMAC/s" in output


def test_the_profile_as_csv(tmp_path):
    m = Model()
    x = m.input("float32", [2, 3])
    for name in ("=one,\n", "two"):
        m.output(m.op("SIN", [x], m.tensor("float32", name=name)))
    model = save(tmp_path / "m.tflite", m)
    benchmark(graph=model, enable_op_profiling=1, profiling_output_csv_file="p.csv")
    rows = [line.split(", ") for line in (tmp_path / "p.csv").read_text().splitlines()]
    assert rows[2] == [
        "node type",
        "first",
        "avg_ms",
        "%",
        "cdf%",
        "mem KB",
        "times called",
        "name",
    ]
    assert [(row[0], row[-1]) for row in rows[3:5]] == [
        ("SIN", "[=one\t\\x0a]:0"),
        ("SIN", "[two]:1"),
    ]
    (summary,) = (row for row in rows if row[:2] == ["SIN", "2"])
    assert float(summary[2]) == pytest.approx(float(rows[3][2]) + float(rows[4][2]), rel=1e-4)


def test_the_profile_as_a_protocol_buffer(tmp_path):
    benchmark(enable_op_profiling=1, op_profiling_output_mode="proto", op_profiling_output_file="p")
    profile = BenchmarkProfilingData.FromString((tmp_path / "p").read_bytes())
    (subgraph,) = profile.runtime_profile.subgraph_profiles
    steps = subgraph.per_op_profiles
    assert [(s.node_type, s.name, s.run_order, s.inference_microseconds.count) for s in steps] == [
        ("ADD", "[sum]:0", 0, 4),
        ("SUB", "[difference]:1", 1, 4),
    ]


def test_flags_without_a_meaning_get_a_line_each():
    flags = {"use_nnapi": "true", "use_hexagon": "false", "gpu_backend": "cl", "use_xnnpack": 0}
    warned = re.findall(r"^WARN: --(\w+) has no effect", benchmark(**flags).stdout, re.M)
    assert warned == ["gpu_backend", "use_nnapi", "use_xnnpack"]


def test_arm_nns_delegate_is_stood_in_for():
    flags = {"external_delegate_path": "/opt/libarmnnDelegate.so", "enable_op_profiling": 1}
    pairs = "backends:CpuRef;number-of-threads:2;gpu-tuning-level:3"
    output = benchmark(**flags, external_delegate_options=pairs).stdout
    assert "WARN: the delegate option gpu-tuning-level has no effect" in output
    assert re.search(r" ADD .* reference", output)
    assert not re.search(r" ADD .* reference", benchmark(**flags).stdout)


def test_full_delegation_refuses_the_reference_kernels(tmp_path):
    m = Model()
    apply(m, "WHERE", m.input("bool", [3]), type="int64")
    model = save(tmp_path / "m.tflite", m)
    benchmark(graph=model)
    assert "fallback is off" in benchmark(graph=model, require_full_delegation=1, status=1).stderr


@pytest.mark.parametrize(
    "flags, message",
    [
        ({"graph": ""}, "Please specify the name of your TF Lite input file with --graph"),
        ({"graph": "missing"}, "Failed to load model missing"),
        ({"num_threads": "two"}, "--num_threads takes a whole number"),
        ({"use_gpu": "yes"}, "--use_gpu takes true or false"),
        ({"signature_to_run_for": "x"}, "has no signature 'x'"),
        ({"input_layer": "a", "input_layer_shape": "1,3:1,3"}, "has 2 shapes, but"),
        ({"input_layer": "a", "input_layer_shape": "-1,3"}, "with no -1"),
        ({"input_layer": "a", "input_layer_shape": "1,4"}, "ADD"),
        ({"input_layer": "c"}, "'a'"),
        ({"input_layer": "a,a"}, "twice"),
        ({"input_layer": "a", "input_layer_value_range": "a,2,1"}, "takes NAME,LOW,HIGH"),
        ({"input_layer": "a", "input_layer_value_range": "a,2"}, "takes NAME,LOW,HIGH"),
        ({"input_layer": "a", "input_layer_value_range": "a"}, "takes NAME,LOW,HIGH"),
        ({"input_layer": "a", "input_layer_value_range": "c,1,2"}, "'c' is not one of the names"),
        ({"input_layer": "a", "input_layer_value_files": "a.raw"}, "takes NAME:FILE"),
        ({"input_layer": "a", "input_layer_value_files": "a:a.raw"}, "has 24 bytes, but"),
        ({"external_delegate_path": "libedgetpu.so"}, "cannot host libedgetpu.so"),
        ({"export_model_runtime_info": 1}, "describes LiteRT's interpreter"),
        ({"enable_op_profiling": 1, "op_profiling_output_mode": "proto"}, "needs --op_profiling"),
        ({"dry_run": 1, "output_filepath": "out"}, "the model has not run"),
        ({"output_filepath": "/dev/full"}, "cannot write the file"),
    ],
)
def test_mistakes_fail(flags, message):
    text = benchmark(**flags, status=1).stderr
    assert text.startswith("ERROR: ") and text.endswith("ERROR: Benchmarking failed.\n")
    assert message in text


def test_the_help_lists_every_kind_of_flag():
    output = tool("benchmark_model", "--help").stdout
    assert "--graph=" in output and "--use_nnapi" in output

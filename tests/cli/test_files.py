"""`twite run` with text, raw and .npz files, real values, and many files in a call."""

import io
import os
import pty

import ml_dtypes
import numpy as np
import pytest
from PIL import Image

from support.builder import Model, Quant, Subgraph, options
from support.command import command, document, echo, output_of, refusal, save
from support.engines import on_litert

QUANT = Quant(0.5, -3)


def assert_same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


def read_text(folder, model, text, *flags):
    return output_of(folder, model, save(folder / "x", text.encode()), *flags)


@pytest.mark.parametrize(
    "text",
    [
        "1 -2.5 300 4e-1",
        "\ufeff1\r\n-2.5\r\n\r\n300\r\n.4\r\n",
        "\r1\t-2.5\r+300:0.4:",
        '"1","-2.5"\n300;0.4,\n\n',
        "# saved, with 1 header\n[[1.0e+00, -2.5],\n [3E2, 0.4]] # done",
    ],
)
def test_forms_of_one_text(tmp_path, text):
    found = read_text(tmp_path, echo("float32", [2, 2]), text)
    assert_same(found, np.float32([[1, -2.5], [300, 0.4]]))


@pytest.mark.parametrize(
    ("type", "text", "expected"),
    [
        ("int8", "-128 1.27e+02", [-128, 127]),
        ("int64", f"{-(2**63)} {2**63 - 1}", [-(2**63), 2**63 - 1]),
        ("uint64", f"0 {2**64 - 1}", [0, 2**64 - 1]),
        ("bool", "TRUE 0", [True, False]),
        ("float32", "3.4028235e38 -inf", [np.finfo("f4").max, -np.inf]),
        ("complex64", "1 2 3 -4", [1 + 2j, 3 - 4j]),
        ("S", "\ufeffa, b \r\n\r\n#c\r\n", [b"a, b", b"#c"]),
        ("S", "\nb\n", [b"", b"b"]),
    ],
)
def test_text_of_each_type(tmp_path, type, text, expected):
    found = read_text(tmp_path, echo("string" if type == "S" else type, [2]), text)
    assert_same(found, np.array(expected, type))


@pytest.mark.parametrize("type", ["float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_narrow_floats_round_to_nearest_even(tmp_path, type):
    dtype = getattr(ml_dtypes, type, np.float16)
    bits = np.arange(128, dtype="u1") if "8" in type else np.arange(0x7C00, dtype="u2")[::7]
    exact, above = (each.view(dtype).astype("f4") for each in (bits, bits + 1))
    values = np.concatenate([exact, (exact + above) / 2, -(exact * 0.3 + above * 0.7)])
    values = values[np.isfinite(values)]
    found = read_text(tmp_path, echo(type, values.shape), " ".join(map(repr, values.tolist())))
    assert_same(found.astype("f4"), values.astype(dtype).astype("f4"))


@pytest.mark.parametrize(
    ("type", "text", "message"),
    [
        ("float32", "1 2\r\n3 x4", "line 2, column 3: got 'x4', but input 0 'x' takes float32"),
        ("float32", "1 2\n3", "has 3 values, but input 0 'x' takes 4, for float32 [4]; they end"),
        ("float32", "1 2 3 4\n\n 5 6", "6 values, but input 0 'x' takes 4"),
        ("float32", "1 2 3 4\n\n 5 6", "the first too many is at line 3, column 2"),
        ("float32", "1,5;2,5;3;4", "every comma ends a value"),
        ("float32", "1 #N/A 3 4", "got '#N/A'"),
        ("float32", "1 2 3 1e39", "got '1e39'"),
        ("float64", "1 2 3 1e999", "got '1e999'"),
        ("uint8", "0 255 256 1", "column 7: got '256', but input 0 'x' takes uint8, a whole"),
        ("uint8", "0 -1 2 3", "from 0 to 255"),
        ("uint64", "0 -1 2 3", "got '-1'"),
        ("int64", f"0 1 2 {2**63}", f"to {2**63 - 1}"),
        ("int32", "0 1.9 2 3", "got '1.9'"),
        ("int32", "0 nan 2 3", "got 'nan'"),
        ("qint8", "0 0.5 2 3", "for real values, add --real-input"),
        ("bool", "0 1 2 1", "as 0, 1, true or false"),
        ("string", "a\nb", "has 2 lines of text"),
        ("float32", "1\0 \0" * 4, "must be saved as UTF-8"),
    ],
)
def test_bad_text(tmp_path, type, text, message):
    model = save(tmp_path / "m", echo(type, [4], name="x"))
    assert message in refusal("run", model, "-i", save(tmp_path / "x.txt", text.encode()))


def test_raw_bytes(tmp_path):
    values = np.float32([1, -2, 3.5])
    model = echo("float32", [3])
    assert_same(output_of(tmp_path, model, save(tmp_path / "x", values.tobytes())), values)
    short = save(tmp_path / "x.raw", values.tobytes()[:-1])
    assert "11 bytes, but input 0 't0' takes 12" in refusal(
        "run", tmp_path / "model.tflite", "-i", short
    )
    for name, flags in ("x.BIN", []), ("x.txt", ["--input-format=raw"]):
        found = output_of(tmp_path, echo("uint8", [4]), save(tmp_path / name, b"BM 1"), *flags)
        assert found.tobytes() == b"BM 1"


def test_real_values_in_and_out(tmp_path):
    model, real = echo("qint8", [4], QUANT), np.array([-1.3, 0.2, 7.6, 1000])
    stored = np.clip(np.round(real / 0.5) - 3, -128, 127).astype(np.int8)
    for file in save(tmp_path / "x.npy", real), save(tmp_path / "x.csv", b"-1.3,.2,7.6,1000"):
        assert_same(output_of(tmp_path, model, file, "--real-input"), stored)
    found = output_of(tmp_path, model, file, "--real-input", "--real-output")
    assert_same(found, (np.float32(stored) + 3) / 2)
    done = command("run", tmp_path / "model.tflite", "-i", file, "--real-input")
    assert "1 of the values lie beyond" in done.stderr
    save(tmp_path / "m", echo("int32", [4]))
    assert "element 0 is -1.3" in refusal("run", "m", "-ix.npy", "--real-input", cwd=tmp_path)


def two_inputs():
    model = Model()
    first, second = (model.input("int32", [1], name=name) for name in ("a/b:0", "c"))
    model.output(first, second)
    model.signature("main", model, {"alias": second}, {})
    return model


def values_of(*arguments, **extra):
    runs = document("run", *arguments, **extra)["runs"]
    return [[output["values"] for output in run["outputs"]] for run in runs]


def test_npz(tmp_path):
    one, two = np.int32([1]), np.int32([2])
    save(tmp_path / "m", two_inputs())
    np.savez(tmp_path / "named", alias=two, spare=np.zeros(3), **{"a/b:0": one})
    np.savez_compressed(tmp_path / "ordered", one, two)
    np.savez(tmp_path / "single", x=two)
    assert values_of("m", "-i", "named.npz", "ordered.npz", cwd=tmp_path) == [[[1], [2]]] * 2
    assert values_of("m", "-iordered.npz", "-ia/b:0=single.npz", cwd=tmp_path) == [[[2], [2]]]
    assert "no array for input 0 'a/b:0'" in refusal("run", "m", "-isingle.npz", cwd=tmp_path)

    file = io.BytesIO()
    np.savez(file, np.int32([0x41414141]), np.float32([1]))
    for content, message in (
        (file.getvalue(), "x.npz (arr_1.npy) holds float32, but input 1 'c' takes int32"),
        (file.getvalue().replace(b"AAAA", b"AAAB"), "(arr_0.npy) is damaged"),
        (file.getvalue()[:-30], "truncated or damaged"),
    ):
        save(tmp_path / "x.npz", content)
        assert message in refusal("run", "m", "-ix.npz", cwd=tmp_path)


def test_many_files_make_many_runs(tmp_path):
    save(tmp_path / "m", two_inputs())
    for i in range(4):
        save(tmp_path / f"{i}.txt", b"%d" % i)
    found = values_of("m", "-i", "0.txt", "1.txt", "--input=2.txt", "3.txt", cwd=tmp_path)
    assert found == [[[0], [1]], [[2], [3]]]
    arguments = ["m", "-i", "a/b:0=3.txt", "0.txt", "1.txt"]
    assert values_of(*arguments, cwd=tmp_path) == [[[3], [0]], [[3], [1]]]
    lines = command("run", *arguments, "-oout", cwd=tmp_path).stdout.splitlines()
    assert lines == ["0.txt: values 3; values 0", "1.txt: values 3; values 1"]
    assert [np.load(tmp_path / f"out/{i}_{i}/1_c.npy")[0] for i in range(2)] == [0, 1]


def test_a_bad_file_does_not_stop_the_others(tmp_path):
    save(tmp_path / "m", echo("int32", [1]))
    save(tmp_path / "bad", b"x")
    save(tmp_path / "good", b"7")
    runs = document("run", "m", "-i", "bad", "good", cwd=tmp_path, status=2)["runs"]
    assert [(run["inputs"], run["ok"]) for run in runs] == [(["bad"], False), (["good"], True)]
    assert "1 of 2 runs failed" in refusal("run", "m", "-i", "bad", "good", cwd=tmp_path)


def test_a_file_is_not_shaped_by_the_one_before(tmp_path):
    save(tmp_path / "m", echo("uint8", [1, 1, 1, 3], signature=[1, -1, -1, 3]))
    Image.new("RGB", (4, 2)).save(tmp_path / "a.png")
    Image.new("RGB", (3, 5)).save(tmp_path / "b.png")
    save(tmp_path / "c", b"1 2 3")
    runs = document("run", "m", "-i", "a.png", "b.png", "c", cwd=tmp_path)["runs"]
    assert [run["outputs"][0]["shape"][1:3] for run in runs] == [[2, 4], [5, 3], [1, 1]]


def test_state_is_reset_between_files_unless_kept(tmp_path):
    model = Model()
    inputs = [
        model.input("float32", [1, 1]),
        *(model.constant("float32", values) for values in ([[1]], [[0.5]], [0])),
        model.tensor("float32", [1, 1], variable=True),
    ]
    model.op("RNN", inputs, model.tensor("float32", [1, 1]), options("RNNOptions"))
    oracle, expected = on_litert(save(tmp_path / "m", model).read_bytes()), []
    oracle.allocate_tensors()
    for _ in range(2):
        oracle.set_tensor(0, np.float32([[2]]))
        oracle.invoke()
        expected.append(oracle.get_tensor(5).tolist())
    save(tmp_path / "x", b"2")
    assert expected[0] != expected[1]
    assert values_of("m", "-i", "x", "x", cwd=tmp_path) == [expected[0]] * 2
    assert values_of("m", "-i", "x", "x", "--keep-state", cwd=tmp_path) == expected


def test_signature_and_shape(tmp_path):
    model = echo("float32", [1])
    other = Subgraph(model)
    source = other.input("int32", [1, 1])
    other.output(other.op("NEG", [source], other.tensor("int32")))
    model.signature("negate", other, {"x": source}, {})
    save(tmp_path / "m", model)
    save(tmp_path / "x.npy", np.int32([[1, 2]]))
    save(tmp_path / "x.txt", b"1 2 3")
    flags = ["m", "--signature", "negate", "--shape", "x=[3, 1]"]
    assert values_of(*flags, "-ix=x.txt", cwd=tmp_path) == [[[-1, -2, -3]]]
    assert "takes [3,1]" in refusal("run", *flags, "-ix.npy", cwd=tmp_path)
    assert "it has 'negate'" in refusal("run", "m", "--signature=neg", cwd=tmp_path)


def test_json_holds_every_kind_of_value(tmp_path):
    model = Model()
    model.output(
        model.constant("float32", [np.nan, -np.inf, 0.5], name=b'"\xff\x1b'),
        model.constant("int64", [2**63 - 1]),
        model.constant("qint8", [1], QUANT),
        model.constant("string", [b"a\0b", "\u202e".encode(), b"\xff\0"]),
        model.constant("complex64", [1 + 2j]),
        model.constant("bool", [True]),
    )
    path = save(tmp_path / "m", model)
    outputs = document("run", path)["runs"][0]["outputs"]
    assert outputs[0]["name"] == r'"\xff\x1b' and outputs[0]["nans"] == 1
    assert [output["values"] for output in outputs] == [
        ["NaN", "-Infinity", 0.5],
        [2**63 - 1],
        [2],
        ["a\0b", "\u202e", r"\xff\x00"],
        [[1, 2]],
        [True],
    ]
    assert command("run", path, "--json").stdout.isascii()


def test_progress_shows_only_on_a_terminal(tmp_path):
    save(tmp_path / "m", echo("int32", [1]))
    save(tmp_path / "x", b"1")
    assert not command("run", "m", "-i", "x", "x", cwd=tmp_path).stderr
    screen, terminal = pty.openpty()
    command("run", "m", "-i", "x", "x", cwd=tmp_path, stderr=terminal)
    shown = os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert b"file 0/2" in shown and shown.endswith(b"\r\x1b[K")

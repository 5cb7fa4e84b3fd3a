"""`twite run` with .npy files in and out."""

import io
import resource

import ml_dtypes
import numpy as np
import pytest

from support.builder import Model, Quant, options
from support.command import command, echo, output_of, refusal, save

NUMBERS = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64"


def npy_bytes(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def assert_same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("type", [*NUMBERS.split(), "complex64", "complex128"])
def test_types_survive_every_storage(tmp_path, type):
    array = Model().values(type, [2, 3, 4])
    swapped = array.astype(array.dtype.newbyteorder(">"))
    for version, stored in (1, array), (2, np.asfortranarray(array)), (3, swapped.copy("F")):
        file = save(tmp_path / "x.npy", npy_bytes(stored, (version, 0)))
        assert_same(output_of(tmp_path, echo(type, array.shape), file), array)


@pytest.mark.parametrize("dtype", ["S", "<U", ">U"])
def test_strings(tmp_path, dtype):
    words = np.array([["", "café"], ["two words", "\U0001f426"]], order="F")
    encoded = np.char.encode(words)
    file = save(tmp_path / "x.npy", encoded if dtype == "S" else words.astype(dtype + "9"))
    assert_same(output_of(tmp_path, echo("string", [2, 2]), file), encoded)


@pytest.mark.parametrize(
    ("stored", "given", "expected"),
    [
        ([], [], []),
        ([], [2, 3], [2, 3]),
        ([1], [], [1]),
        ([1, 4], [3, 5], [3, 5]),
        ([1, 4], [0, 4], [0, 4]),
        ([1, 2, 3, 1], [2, 3], [1, 2, 3, 1]),
        ([1, 2, 3], [6], [1, 2, 3]),
        ([1, 2, 3], [4, 3], [1, 4, 3]),
    ],
)
def test_shapes(tmp_path, stored, given, expected):
    array = Model().values("float32", given)
    found = output_of(tmp_path, echo("float32", stored), save(tmp_path / "x.npy", array))
    assert_same(found, array.reshape(expected))


GOOD = npy_bytes(np.zeros((1, 2, 3), np.int8))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (np.zeros((1, 2, 3)), "holds float64, but input 0 'x' takes int8, as round(real / 0.5)"),
        (np.zeros(7, np.int8), "shape [7] (7 values), but input 0 'x' takes [1,2,3] (6 values)"),
        (
            np.zeros((1, 2, 4), np.int8),
            "has shape [1,2,4], so input 0 'x' was resized from [1,2,3]",
        ),
        (np.zeros([1] * 9, np.int8), "at most 8 extents"),
        (np.array([None]), "dtype '|O' is not"),
        (np.zeros(2, "i4,f4"), "is not a plain number"),
        (b"", "the file is empty"),
        (GOOD[:8], "truncated"),
        (GOOD[:40], "truncated"),
        (GOOD[:-1], "truncated"),
        (GOOD + b"\0", "longer than its header says"),
        (GOOD.replace(b"Y\1", b"Y\4"), "version 4"),
        (GOOD.replace(b"descr", b"other"), "header is damaged"),
        (GOOD.replace(b"1, 2, 3", b"1,-2, 3"), "extents"),
        (GOOD.replace(b"1, 2, 3), }" + b" " * 40, (b"2147483647," * 4 + b")}").ljust(51)), "trunc"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arrays(tmp_path, content, message):
    model, quant = Model(), Quant(0.5, 1)
    inputs = [model.input("qint8", [1, 2, 3], quant, name="x"), model.constant("int32", [6])]
    model.op("RESHAPE", inputs, model.tensor("qint8", [6], quant), options("ReshapeOptions"))
    file = save(tmp_path / "x.npy", content)
    assert message in refusal("run", save(tmp_path / "m", model), "-i", file)


def test_inputs_by_name_and_by_position(tmp_path):
    model = Model()
    tensors = [model.input("int32", [1], name=name) for name in ("a", "b=c", "d")]
    model.output(*tensors)
    model.signature("main", model, {"alias": tensors[2]}, {})
    save(tmp_path / "m", model)
    for value, name in enumerate(["0.npy", "1.npy", "x=2.npy"]):
        save(tmp_path / name, np.array([value], np.int32))

    def run(runner, *files):
        return runner("run", "m", *(f"--input={file}" for file in files), cwd=tmp_path)

    for files in ["0.npy", "1.npy", "x=2.npy"], ["alias=x=2.npy", "b=c=1.npy", "0.npy"]:
        assert run(command, *files).stdout.splitlines()[1::2] == [f"  values {i}" for i in range(3)]
    assert "3 in all; got 1\n  input 0 'a': int32 [1]" in run(refusal, "0.npy")
    assert "3 in all; got 4" in run(refusal, *["0.npy"] * 4)
    assert "input 0 'a' is given twice" in run(refusal, "a=0.npy", "a=1.npy", "0.npy")
    assert "no input named 'e'; its inputs are: 'a'" in run(refusal, "e=0.npy", "0.npy", "0.npy")


def test_input_from_a_pipe(tmp_path):
    model = save(tmp_path / "m", echo("uint8", [100_000]))
    content = npy_bytes(np.full(100_000, 7, np.uint8))
    assert b"mean 7" in command("run", model, "-i/dev/stdin", input=content, encoding=None).stdout


def test_file_names_are_safe_and_distinct(tmp_path):
    model = Model()
    names = ["../../up", "/root", "same:0", "same/0", "", "x" * 999]
    model.output(*(model.constant("int32", [i], name=name) for i, name in enumerate(names)))
    folder = tmp_path / "new/folder"
    command("run", save(tmp_path / "m", model), "-o", folder, umask=0o027)
    files = sorted(folder.iterdir())
    stems = ["0_______up", "1__root", "2_same_0", "3_same_0", "4_", "5_" + "x" * 64]
    assert [file.name for file in files] == [f"{stem}.npy" for stem in stems]
    assert [np.load(file)[0] for file in files] == list(range(6))
    assert files[0].stat().st_mode & 0o777 == 0o640


def test_a_failed_write_leaves_the_old_file(tmp_path):
    array = np.arange(5000, dtype=np.float32)
    output_of(tmp_path, echo("float32", [5000]), save(tmp_path / "x.npy", array))
    save(tmp_path / "x.npy", -array)

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    arguments = ["run", "model.tflite", "-i", "x.npy", "-o"]
    assert "cannot write" in refusal(*arguments, "out", cwd=tmp_path, preexec_fn=limit_files)
    (kept,) = (tmp_path / "out").iterdir()
    assert_same(np.load(kept), array)
    assert "cannot create the directory" in refusal(*arguments, "x.npy", cwd=tmp_path)


@pytest.mark.parametrize(
    "type", ["bfloat16", "float8_e4m3fn", "float8_e5m2", "int4", "uint4", "int2"]
)
def test_types_that_numpy_lacks_are_written_as_float32(tmp_path, type):
    model = Model()
    if "int" in type:
        expected = model.values(type, [33])
        tensor = model.constant(type, expected)
    else:
        bits = np.arange(2**16, dtype=np.uint16) if type == "bfloat16" else np.uint8(range(256))
        expected = bits.view(getattr(ml_dtypes, type))
        tensor = model.constant(bits.dtype.name, bits)
        tensor.record.type = model.tensor(type).record.type
    model.output(tensor)
    command("run", save(tmp_path / "m", model), "-o", tmp_path)
    assert_same(np.load(tmp_path / "0_t0.npy"), expected.astype(np.float32))


def test_summaries_give_real_values(tmp_path):
    model = Model()
    model.output(
        model.constant("qint8", [[3, 3], [5, 5]], Quant([0.5, 2], [1, 0], 0)),
        model.constant("float16", [np.nan, -2.5, *[0] * 8, 7.5]),
        model.constant("int32", [123456789]),
        model.constant("complex64", [3 + 4j]),
    )
    lines = command("run", save(tmp_path / "m", model)).stdout.splitlines()
    assert lines[0] == "output 0 't0': int8 [2,2]"
    assert [line.strip() for line in lines if line.startswith(" ")] == [
        "values 1 1 10 10",
        "values nan -2.5 0 0 0 0 0 0 0 0 ...",
        "min -2.5 at 1, max 7.5 at 10, mean 0.5",
        "1 of 11 are NaN",
        "values 123456789",
        "magnitudes 5",
    ]


def test_the_outputs_of_a_run_appear_together_or_not_at_all(tmp_path):
    m = Model()
    m.output(m.input("int8", [1], name="small"), m.input("int8", [9000], name="large"))
    files = [save(tmp_path / f"{size}.npy", np.zeros(size, np.int8)) for size in (1, 9000)]
    message = refusal(
        *("run", save(tmp_path / "model.tflite", m), "-i", *files, "-o", tmp_path / "out"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
    )
    assert "1_large.npy: cannot write" in message and not list((tmp_path / "out").iterdir())

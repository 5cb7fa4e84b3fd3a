"""twite eval, against golden outputs."""

import numpy as np
import pytest

from support.builder import Model, Quant, dtype_of
from support.command import command, echo, refusal, save
from support.sequences import frames, goldens, on_terminal, recurrent, report

CLOSE = ("--max-error", 1e-5)
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float16", "float32", "float64", "complex64", "complex128"]
WRITERS = {
    "npy": np.save,
    "bin": lambda path, array: array.tofile(path),
    "txt": lambda path, array: np.savetxt(path, array.reshape(len(array), -1)),
    "npz": np.savez,
}


@pytest.fixture
def model(tmp_path):
    return save(tmp_path / "model.tflite", recurrent())


def sequence(folder, steps, seed=0, extension="npy"):
    """Writes the files of one sequence, and gives the flags for them."""
    folder.mkdir(parents=True, exist_ok=True)
    x, flags = frames(steps, seed), []
    names = ("input_0", "output_0", "output_1")
    for name, array in zip(names, [x, *goldens(recurrent(), x)], strict=True):
        WRITERS[extension](folder / f"{name}.{extension}", array)
        flags += ["-i" if array is x else "-e", folder / f"{name}.{extension}"]
    return flags


def echoed(folder, model, given, expected, *flags, status=0):
    """The errors of a model whose output is `given`."""
    files = ["-i", save(folder / "x.npy", given), "-e", save(folder / "y.npy", expected)]
    found = report("eval", save(folder / "echo.tflite", model), *files, *flags, status=status)
    return found["outputs"][0]


@pytest.mark.parametrize("extension", WRITERS)
def test_state_carries_within_a_sequence_and_not_between(tmp_path, model, extension):
    flags = sequence(tmp_path / "a", 5, 1, extension) + sequence(tmp_path / "b", 3, 2, extension)
    found = report("eval", model, *flags, *CLOSE, "--repeat", 2)
    assert (found["sequences"], found["steps"], found["passed"]) == (4, 16, True)
    assert [output["values"] for output in found["outputs"]] == [64, 16]


def test_goldens_of_a_model_without_state_fail(tmp_path, model):
    x = frames(4)
    hidden = np.concatenate([goldens(recurrent(), step[None])[0] for step in x])
    files = ["-i", save(tmp_path / "x.npy", x), "-e", f"hidden={save(tmp_path / 'y.npy', hidden)}"]
    (output,) = report("eval", model, *files, *CLOSE, status=1)["outputs"]
    errors = np.abs(goldens(recurrent(), x)[0] - hidden)
    step, _, element = np.unravel_index(errors.argmax(), errors.shape)
    assert output["max_error"] == pytest.approx(errors.max(), abs=1e-5)
    assert output["mse"] == pytest.approx(np.mean(errors**2), abs=1e-5)
    assert (output["worst"]["step"], output["worst"]["element"]) == (step, element)
    text = command("eval", model, *files, *CLOSE, status=1).stdout
    assert f"element {element}, in step {step}" in text and "FAILED: the largest error" in text
    assert command("eval", model, *files).stdout.count("mean square error") == 1


def test_folder_of_sequences_and_limits(tmp_path, model):
    for number, steps in ((10, 7), (2, 3), (1, 1)):
        sequence(tmp_path / f"data/take {number}", steps, number)
    (tmp_path / "data/README").write_text("three takes")

    def counts(*flags, folder="data"):
        found = report("eval", model, "--data", tmp_path / folder, *CLOSE, *flags)
        return found["sequences"], found["steps"]

    assert counts() == counts("--max-sequences", 9) == (3, 11)
    assert counts("--max-sequences", 2) == (2, 4)
    assert counts(folder="data/take 10") == (1, 7)
    done, steps = counts("--time", 0.001, "--repeat", 10**8, folder="data/take 2")
    assert done < 10**8 and steps == 3 * done
    assert "sequences 0/3" in on_terminal("eval", model, "--data", tmp_path / "data")
    (tmp_path / "data/take 2/output_1.npy").unlink()
    assert "take 2 has no file output_1" in refusal("eval", model, "--data", tmp_path / "data")
    (tmp_path / "data/take 1/input_0.npy").unlink()
    assert "take 1 has no file input_0" in refusal("eval", model, "--data", tmp_path / "data")


@pytest.mark.parametrize("type", ["bool", *INTEGERS, *FLOATS])
def test_errors_of_every_type(tmp_path, type):
    given, expected = (Model(seed).values(type, [3, 2, 5]) for seed in (1, 2))
    errors = np.abs(given.astype(complex) - expected)
    found = echoed(tmp_path, echo(type, [2, 5]), given, expected)
    assert found["max_error"] == pytest.approx(errors.max())
    assert found["mse"] == pytest.approx(np.mean(errors**2))
    assert (found["differing"], found["values"]) == (np.count_nonzero(errors), 30)


@pytest.mark.parametrize(
    ("type", "given", "expected", "largest"),
    [
        ("float32", [1, 2], [1, 9], 7),  # too low, which MLTS overlooks
        ("int8", [-1, 127], [0, -128], 255),
        ("int64", [2**62, -(2**63)], [2**62 + 1, -(2**63)], 1),
        ("uint64", [2**64 - 1, 0], [2**64 - 4, 0], 3),
        ("float32", [np.nan, -np.inf], [np.nan, -np.inf], 0),
        ("float32", [np.nan, 1], [1, 1], "Infinity"),
        ("float32", [1, np.inf], [1, -np.inf], "Infinity"),
        ("string", [b"ab", b""], [b"ab", b"c"], 1),
    ],
)
def test_hard_values(tmp_path, type, given, expected, largest):
    arrays = [np.array(v, "S" if type == "string" else dtype_of(type)) for v in (given, expected)]
    found = echoed(tmp_path, echo(type, [1]), *arrays, "--max-error", 0.5, status=int(largest != 0))
    assert found["max_error"] == largest


def test_packed_steps_start_on_whole_bytes(tmp_path):
    model = save(tmp_path / "model.tflite", echo("int4", [3]))
    given = save(tmp_path / "x.txt", b"1 2 -3\n4 5 -6")
    expected = save(tmp_path / "y.bin", bytes([0x21, 0x0D, 0x54, 0x08]))
    (found,) = report("eval", model, "-i", given, "-e", expected)["outputs"]
    assert (found["max_error"], found["differing"], found["worst"]["step"]) == (2, 1, 1)


def test_quantized_outputs(tmp_path):
    model, given = echo("int8", [4], Quant(0.25, 3)), np.int8([3, 7, -5, 100])
    expected = np.int8([3, 9, -6, 100])
    found = echoed(tmp_path, model, given, expected, "--max-error", 0.5, "--max-mse", 5 / 64)
    assert (found["max_error"], found["mse"]) == (0.5, 5 / 64)
    assert found["stored"] == {"max_error": 2, "mse": 5 / 4}
    echoed(tmp_path, model, given, expected, "--max-steps", 1, status=1)
    echoed(tmp_path, model, given, expected, "--max-steps", 2)
    echoed(tmp_path, model, given, expected, "--max-mse", 0.07, status=1)

    real = np.float32([0, 1, -2, 24.125])
    assert echoed(tmp_path, model, given, real)["max_error"] == 0.125
    start = ("eval", tmp_path / "echo.tflite", "-i", tmp_path / "x.npy", "-e")
    assert "as int8" in refusal(*start, tmp_path / "y.npy", "--max-steps", 1)
    for file in (
        save(tmp_path / "y.bin", real.tobytes()),
        save(tmp_path / "y.txt", b"0 1 -2 24.125"),
    ):
        assert report(*start, file, "--real-output")["outputs"][0]["max_error"] == 0.125


@pytest.mark.parametrize(
    ("declared", "shape", "steps"),
    [
        ([1, 2, 3], (4, 1, 2, 3), 4),
        ([1, 2, 3], (4, 2, 3), 4),
        ([1, 2, 3], (4, 6), 4),
        ([1, 2, 3], (24,), 4),
        ([1, 2, 3], (2, 3), 1),
        ([-1, 2, 3], (4, 2, 3), 1),
        ([1, -1, 3], (4, 1, 5, 3), 4),
    ],
)
def test_how_an_array_divides_into_steps(tmp_path, declared, shape, steps):
    model = save(tmp_path / "model.tflite", echo("int32", [1, 2, 3], signature=declared))
    file = save(tmp_path / "x.npy", np.arange(np.prod(shape), dtype=np.int32).reshape(shape))
    assert report("eval", model, "-i", file, "-e", file, "--max-error", 0)["steps"] == steps


def test_several_inputs(tmp_path):
    m = Model()
    a, b = (m.input("float32", [2], name=name) for name in "ab")
    m.op("SUB", [a, b], m.tensor("float32", [2], name="c"))
    model, x = save(tmp_path / "model.tflite", m), m.values("float32", [5, 2])
    np.savez(tmp_path / "all.npz", a=x, b=x[0], c=x - x[0])
    both = ("-i", tmp_path / "all.npz", "-e", tmp_path / "all.npz")
    assert report("eval", model, *both, *CLOSE)["steps"] == 5
    np.savez(tmp_path / "all.npz", a=x, b=x[:2], c=x)
    assert "has 2 steps" in refusal("eval", model, *both)


def test_text_as_people_save_it(tmp_path):
    model = save(tmp_path / "model.tflite", echo("int32", [2]))
    given = save(tmp_path / "x.csv", b"\xef\xbb\xbf1,2\r\n\r\n3;\t4\r\n")
    expected = save(tmp_path / "y.txt", b"1 2 3 4")
    assert report("eval", model, "-i", given, "-e", expected, "--max-error", 0)["steps"] == 2


@pytest.mark.parametrize(
    ("given", "expected", "message"),
    [
        (bytes(25), bytes(24), "25 bytes, but input 0 't0', in 2 whole steps, takes 48"),
        (bytes(23), bytes(24), "has 23 bytes"),
        (bytes(48), bytes(24), "in step 2 of the 2"),
        (bytes(24), bytes(48), "has 12 float32 values"),
        (bytes(24), bytes(25), "has 25 bytes"),
        (bytes(24), b"", "has 0 float32 values"),
        (bytes(24), np.zeros((3, 2), np.float32), "as [3,2]"),
        (bytes(24), np.array(list("abcdef")), "holds string"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_that_do_not_fit(tmp_path, given, expected, message):
    model = save(tmp_path / "model.tflite", echo("float32", [2, 3]))
    golden = save(tmp_path / ("y.bin" if isinstance(expected, bytes) else "y.npy"), expected)
    assert message in refusal("eval", model, "-i", save(tmp_path / "x.bin", given), "-e", golden)


def test_bad_usage(tmp_path, model):
    flags = sequence(tmp_path, 2)
    for arguments, message in [
        ((), "eval needs"),
        (flags[:2], "no golden outputs"),
        (flags[:4], "-e NAME=FILE"),
        (flags + flags[2:4], "one golden file too many"),
        ([*flags[:2], "-e", "nothing=y.npy"], "hidden"),
        ([*flags, "--min-top1", 5], "need labelled images"),
        ([*flags, "--max-steps", 1], "needs an integer output"),
        (("--images", tmp_path, "--min-top1", 0.9), "take percent"),
        ([*flags, "--data", tmp_path], "do not go together"),
        ([*flags, "--name", "x"], "need an MLTS list"),
        (("--images", tmp_path, *CLOSE), "need golden outputs"),
        (("--data", tmp_path / "nowhere"), "cannot read the folder"),
    ]:
        assert message in refusal("eval", model, *arguments)

"""libtensorflowlite_c.so as a file, its headers, and the examples in the C manual.

The behaviour of its functions is tested in c_api/.
"""

import re
import subprocess

import numpy as np
import pytest
from PIL import Image

from support.builder import Model
from support.engines import ROOT, on_litert

BUILD = ROOT / "build"
LIBRARY = BUILD / "libtensorflowlite_c.so"
INCLUDE = ROOT / "compat/include"
DEMO = ROOT / "examples/fashion_mnist_int8.tflite"
STRICT = ["-Wall", "-Wextra", "-Werror"]


def output_of(*command, **extra):
    return subprocess.check_output(command, text=True, **extra)


def test_it_exports_what_its_headers_declare_and_nothing_else():
    headers = "".join(path.read_text() for path in (INCLUDE / "tensorflow").rglob("*.h"))
    declared = re.findall(r"^TFL_CAPI_EXPORT[^(]*?(\w+)\(", headers, re.MULTILINE)
    exported = set(output_of("nm", "-D", "--defined-only", "-j", LIBRARY).split())
    assert exported - {"VERS_1.0"} == {f"{name}@@VERS_1.0" for name in declared}


def test_it_stands_alone_under_tensorflow_lites_name():
    dynamic = output_of("readelf", "-d", LIBRARY)
    assert "soname: [libtensorflowlite_c.so]" in dynamic
    for needed in re.findall(r"Shared library: \[(.+)\]", dynamic):
        assert re.match(r"(libc|libm|libdl|libpthread)\.so|ld-", needed)


@pytest.mark.parametrize(
    "compiler", [["cc", "-xc", "-std=c11"], ["c++", "-xc++"]], ids=["c", "c++"]
)
def test_each_header_compiles_alone(compiler):
    delegates = (f"tflite/delegates/{name}" for name in ("external", "gpu", "xnnpack"))
    folders = ("tensorflow/lite/core/c", "tflite/c", "tflite/core/async", *delegates)
    headers = [path for folder in folders for path in (INCLUDE / folder).rglob("*.h")]
    assert INCLUDE / "tflite/c/c_api.h" in headers
    subprocess.check_call([*compiler, *STRICT, "-fsyntax-only", "-I", INCLUDE, *headers])


def test_the_names_that_go_tflite_links_lead_to_it(tmp_path):
    source = """#include <tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h>
        int main(void) { return !TfLiteXNNPackDelegateCreate(NULL); }"""
    flags = ["-I", INCLUDE, "-L", BUILD, "-ltensorflowlite-delegate_xnnpack", "-lXNNPACK"]
    output_of("cc", "-xc", "-", *flags, input=source, cwd=tmp_path)
    needed = re.findall(r"library: \[(.+)\]", output_of("readelf", "-d", tmp_path / "a.out"))
    assert [name for name in needed if not name.startswith("libc.")] == [LIBRARY.name]


def test_the_example_agrees_with_litert():
    picture = np.array(Image.open(ROOT / "examples/t_shirt.png").resize((28, 28)))
    program = BUILD / "examples/classify_tflite"
    printed = subprocess.check_output([program, DEMO], input=picture.tobytes())
    litert = on_litert(DEMO.read_bytes(), "xnnpack")
    litert.allocate_tensors()
    litert.set_tensor(0, (picture - np.int16(128)).astype(np.int8).reshape(1, 28, 28, 1))
    litert.invoke()
    expected = litert.get_tensor(litert.get_output_details()[0]["index"])[0] + np.int16(128)
    found = [int(line.split()[1]) for line in printed.splitlines()]
    np.testing.assert_allclose(found, expected, atol=1)
    failed = subprocess.run([program, __file__], capture_output=True, text=True)
    assert failed.returncode == 1 and "not a TensorFlow Lite model" in failed.stderr


def manual_examples():
    """Each program, and the output that the page gives after it."""
    for page in ("c-api.md", "migrating.md"):
        text = (ROOT / "docs" / page).read_text()
        blocks = re.findall(r"^```c\n(.*?)^```\n.*?^```text\n(.*?)^```", text, re.M | re.S)
        assert len(blocks) == text.count("```c\n")
        yield from (pytest.param(*block, id=f"{page}-{i}") for i, block in enumerate(blocks))


@pytest.mark.parametrize(("source", "printed"), list(manual_examples()))
def test_the_examples_in_the_manual(source, printed, tmp_path):
    m = Model()
    m.op("Square", [m.input("float32", [3])], m.tensor("float32", [3]), custom=[])
    (tmp_path / "square.tflite").write_bytes(m.build())
    (tmp_path / "examples").symlink_to(DEMO.parent)
    library = "tensorflowlite_c" if "TfLite" in source else "twite"
    flags = ["-I", INCLUDE, "-I", ROOT / "include", "-L", BUILD, f"-Wl,-rpath,{BUILD}"]
    output_of("cc", *STRICT, "-xc", "-", *flags, f"-l{library}", input=source, cwd=tmp_path)
    assert output_of("./a.out", cwd=tmp_path) == printed

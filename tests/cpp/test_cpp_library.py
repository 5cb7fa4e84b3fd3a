"""libtensorflow-lite.so as a file, its headers, and a program's results against LiteRT's.

The behaviour of its classes is tested in the C++ files beside this one.
"""

import json
import os
import re
import subprocess

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from support.builder import Model, options
from support.engines import ROOT, on_litert
from support.graphs import apply

BUILD = ROOT / "build"
INCLUDE = ROOT / "compat/include"
DEMO = ROOT / "examples/fashion_mnist_int8.tflite"
STRICT = ["-Wall", "-Wextra", "-Werror", "-I", INCLUDE]


def describe(path, values, *flags, **variables):
    command = [BUILD / "tests/cpp/cpp_describe", path, *flags]
    done = subprocess.run(
        command, input=values.tobytes(), capture_output=True, env=os.environ | variables
    )
    return done.stdout.decode(), done.stderr.decode()


def result_of(printed, type):
    return np.frombuffer(bytes.fromhex(printed.splitlines()[-1]), type)


def run_on_litert(content, values):
    litert = on_litert(content, "xnnpack")
    litert.allocate_tensors()
    litert.set_tensor(litert.get_input_details()[0]["index"], values)
    litert.invoke()
    return litert, litert.get_tensor(litert.get_output_details()[0]["index"]).ravel()


@pytest.fixture
def layers(tmp_path):
    """A file, and an input for it."""
    m = Model()
    x = m.input("float32", [1, 8, 9, 2], name="a\x1b[2J\u009b%n")
    weights = m.constant("float32", m.values("float32", [1, 2, 2, 6]))
    window = dict(strideW=2, strideH=1, dilationWFactor=1, dilationHFactor=2)
    option = options(
        "DepthwiseConv2DOptions", padding=1, depthMultiplier=3, fusedActivationFunction=3, **window
    )
    y = apply(m, "DEPTHWISE_CONV_2D", x, weights, m.constant("float32", [0] * 6), option=option)
    m.output(y := apply(m, "SQUEEZE", y, option=options("SqueezeOptions", squeezeDims=[0])))
    largest = options("ArgMaxOptions", outputType=schema.TensorType.INT64)
    m.output(apply(m, "ARG_MAX", y, m.constant("int32", [2]), type="int64", option=largest))
    path = tmp_path / "layers.tflite"
    path.write_bytes(m.build())
    return path, np.random.default_rng(0).normal(size=(1, 8, 9, 2)).astype(np.float32)


def test_the_graph_and_the_result_are_literts():
    picture = np.random.default_rng(0).integers(-128, 128, (1, 28, 28, 1), np.int8)
    litert, expected = run_on_litert(DEMO.read_bytes(), picture)
    printed, errors = describe(DEMO, picture)
    assert not errors
    np.testing.assert_allclose(result_of(printed, np.int8), expected, atol=1)
    nodes = re.findall(r"Code +\d+ (\w+)\n.*Tensors:(.*)\n.*Tensors:(.*)", printed)
    assert [(name, json.loads(a), json.loads(b)) for name, a, b in nodes] == [
        (op["op_name"], list(op["inputs"]), list(op["outputs"]))
        for op in litert._get_ops_details()
        if op["op_name"] != "DELEGATE"
    ]
    shapes = [json.loads(shape) for shape in re.findall(r" bytes (.*)", printed)]
    assert shapes == [list(each["shape"]) for each in litert.get_tensor_details()][: len(shapes)]


def test_nodes_show_their_options_and_names_stay_text(layers):
    printed, _ = describe(*layers)
    assert re.findall(r"^options (.*)", printed, re.M) == ["2 2 1 3 3 1 2", "1 0", "INT64"]
    assert "a?[2J?%n" in printed


@pytest.mark.parametrize("has_device", [True, False])
def test_the_gpu_delegate_needs_a_device(layers, has_device, tmp_path):
    path, values = layers
    drivers = "pocl.icd" if has_device else str(tmp_path)
    variables = {"OCL_ICD_VENDORS": drivers, "TWITE_OPENCL_DEVICE": "0"}
    flags = "--use_gpu", "--gpu_precision_loss_allowed=false"
    printed, errors = describe(path, values, *flags, **variables)
    assert printed.startswith("delegate 0" if has_device else "delegate 2")
    assert ("OpenCL" in errors) != has_device
    _, expected = run_on_litert(path.read_bytes(), values)
    np.testing.assert_allclose(result_of(printed, np.float32), expected, atol=1e-4)


def test_the_operators_have_the_schemas_names():
    text = (INCLUDE / "tflite/schema/builtin_operators.inc").read_text()
    listed = re.findall(r"^TWITE_BUILTIN\((\d+), (\w+)\)", text, re.M)
    assert [getattr(schema.BuiltinOperator, name) for _, name in listed] == list(range(210))
    assert [int(code) for code, _ in listed] == list(range(210))


def test_it_exports_only_tensorflow_lites_names():
    command = ["nm", "-D", "--defined-only", "-j", BUILD / "libtensorflow-lite.so"]
    names = subprocess.check_output(command, text=True).splitlines()
    assert "TfLiteInterpreterInvoke" in names
    assert [name for name in names if not re.match(r"TfLite|_Z(NK?|T[ISV]N)6tflite", name)] == []


def test_every_header_compiles_as_cpp11_under_both_prefixes():
    root = INCLUDE / "tensorflow/lite"
    names = [path.relative_to(root) for path in sorted(root.rglob("*.h"))]
    prefixes = "tflite", "tensorflow/lite"
    source = "".join(f"#include <{prefix}/{name}>\n" for prefix in prefixes for name in names)
    command = ["c++", "-std=c++11", "-fno-rtti", "-fno-exceptions", *STRICT, "-fsyntax-only"]
    subprocess.run([*command, "-xc++", "-"], input=source, text=True, check=True)


def test_arm_nns_delegates_pass_on_their_options(tmp_path):
    source = """
        #include <armnn_delegate.hpp>
        #include <tensorflow/lite/kernels/register.h>
        #include <tensorflow/lite/model.h>

        int main(int, char **words) {
          auto model = tflite::FlatBufferModel::BuildFromFile(words[1]);
          tflite::ops::builtin::BuiltinOpResolver resolver;
          std::unique_ptr<tflite::Interpreter> interpreter;
          tflite::InterpreterBuilder(*model, resolver)(&interpreter);
          armnnDelegate::DelegateOptions options(armnn::Compute::CpuAcc);
          options.AddBackendOption(armnn::BackendOptions("CpuAcc", {{words[2], 2u}}));
          TfLiteDelegate *delegate = armnnOpaqueDelegate::TfLiteArmnnOpaqueDelegateCreate(options);
          return interpreter->ModifyGraphWithDelegate(delegate) + interpreter->AllocateTensors();
        }"""
    flags = [*STRICT, "-I", ROOT / "compat/armnn/include", "-L", BUILD, f"-Wl,-rpath,{BUILD}"]
    flags += ["-larmnnDelegate", "-o", tmp_path / "a"]
    subprocess.run(["c++", "-xc++", "-", *flags], input=source, text=True, check=True)
    known, unknown = (
        subprocess.run([tmp_path / "a", DEMO, option], capture_output=True, text=True)
        for option in ("NumberOfThreads", "NumberOfNeedles")
    )
    assert (known.returncode, known.stderr) == (0, "")
    assert unknown.returncode == 2 and "NumberOfNeedles" in unknown.stderr


def test_the_example_in_the_manual(tmp_path):
    page = (ROOT / "docs/cpp.md").read_text()
    ((source, printed),) = re.findall(
        r"^```cpp\n(.*?)^```\n.*?^```text\n(.*?)^```", page, re.M | re.S
    )
    flags = [*STRICT, "-L", BUILD, f"-Wl,-rpath,{BUILD}", "-ltensorflow-lite", "-o", tmp_path / "a"]
    subprocess.run(["c++", "-xc++", "-", *flags], input=source, text=True, check=True)
    assert subprocess.check_output(tmp_path / "a", text=True, cwd=ROOT) == printed

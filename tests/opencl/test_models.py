"""Whole models, through Python, the command and the delegate."""

import os
import runpy

import numpy as np
import pytest

from support.cases import assert_close
from support.command import command, needs_shared, ranking, refusal
from support.delegate import load, on_delegate
from support.engines import ROOT, SHARED, kernels, on_litert, on_twite, results
from support.graphs import run
from support.layers import Network
from support.opencl import EXTENSIONS, FOLDER, device_kernels, on_device, partition_count

REAL = runpy.run_path(ROOT / "tests/models/test_real_models.py")
EXAMPLE = ["run", ROOT / "examples/fashion_mnist_int8.tflite", "-i", ROOT / "examples/t_shirt.png"]


@needs_shared
@pytest.mark.parametrize(
    "name",
    [
        "deeplabv3_257_f32",
        "mobilenet_v1_025_224_f32",
        "mp_face_blendshapes_f16",
        "mp_face_landmark_f16",
        "mp_selfie_segmentation_f16",
        "mobilenet_v2_224_pytorch_int8",
        "yolo_fastest_face_320_int8",
    ],
)
def test_one_partition(name):
    content = (SHARED / f"models/{name}.tflite").read_bytes()
    interpreter = on_device(content, "opencl,cpu")
    got = REAL["answers"](interpreter)
    assert device_kernels(interpreter) and partition_count(interpreter) == 1
    if name.endswith("int8"):
        assert_close(got, REAL["answers"](on_twite(content)), 0)
    else:
        assert_close(got, REAL["answers"](on_litert(content, "xnnpack")), 5e-4)


@needs_shared
def test_ssd_splits_and_finds_its_cats():
    content = (SHARED / "models/ssd_mobilenet_v1_coco_uint8.tflite").read_bytes()
    interpreter = on_device(content, "opencl,cpu")
    _, classes, scores, _ = run(interpreter, REAL["photo"]("cats_and_dogs.jpg", [1, 300, 300, 3]))
    names = REAL["labels"]("coco_labels.txt")
    assert sorted(names[int(c)] for c in classes[0, :4]) == ["cat", "cat", "cat", "dog"]
    assert scores[0, 3] >= 0.45
    assert partition_count(interpreter) == 1
    assert [name for name in kernels(interpreter) if not name.startswith("opencl.")] == [
        "detection"
    ]


def test_command(tmp_path):
    on_cpu = ranking(command(*EXAMPLE).stdout)
    done = command(*EXAMPLE, "--backends", "opencl,cpu", "--cache-dir", FOLDER.name)
    assert (ranking(done.stdout), done.stderr) == (on_cpu, "")
    done = command(*EXAMPLE, "--backends", "opencl", "--cache-dir", tmp_path)
    assert ranking(done.stdout)[0][1:] == on_cpu[0][1:]
    assert any("opencl.gemm" in name for name in os.listdir(tmp_path))


@pytest.mark.parametrize("backends", ["opencl", "opencl,cpu"])
def test_info_shows_where_a_small_model_runs(backends):
    text = command("info", EXAMPLE[1], "--backends", backends, "--cache-dir", FOLDER.name).stdout
    (line,) = (line for line in text.splitlines() if " CONV_2D " in line)
    assert line.split()[2] == backends.split(",")[-1]


def test_command_without_a_device():
    env = os.environ | {"TWITE_OPENCL_LIBRARY": "libOpenCL-absent.so"}
    done = command(*EXAMPLE, "--backends", "opencl,cpu", env=env)
    assert done.stdout == command(*EXAMPLE).stdout
    assert "falling back to cpu" in done.stderr
    message = refusal(*EXAMPLE, "--backends", "opencl", "--no-fallback", env=env)
    assert "no OpenCL loader" in message


@pytest.mark.parametrize("backends", ["opencl,cpu", "GpuAcc,CpuAcc"])
@pytest.mark.parametrize("in_f16", [False, True])
def test_delegate(relay, backends, in_f16):
    relay.facts[EXTENSIONS] = b"cl_khr_fp16"
    n = Network("float32")
    n.conv(n.start(1, 40, 40, 32), 32, 3)
    settings = {"cache_directory": FOLDER.name, "reduce_fp32_to_fp16": str(in_f16)}
    got = results(on_delegate(n.build(), load(backends=backends, **settings)), n.feeds)
    error = np.abs(np.subtract(got, results(on_litert(n.build()), n.feeds))).max()
    assert 1e-4 < error < 5e-2 if in_f16 else error < 1e-4
    assert relay.count("clFinish") == len(got)
    assert relay.count("clCreateProgramWithBinary") + relay.count("clGetProgramInfo") > 0

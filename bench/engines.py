"""The engines under comparison. Each loads a model, fills its inputs, and returns what runs it."""

import contextlib
import functools
import importlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import interpreter as litert
from numpy.typing import DTypeLike, NDArray

import twite

Run = Callable[[], object]
Shape = Sequence[int]
Filler = Callable[[Shape, DTypeLike], NDArray[Any]]

TWITE, LITERT, OPENVINO, ONNX_RUNTIME = "twite", "LiteRT", "OpenVINO", "ONNX Runtime"
PEERS = (LITERT, OPENVINO)
INTERPRETERS = {TWITE: twite.Interpreter, LITERT: litert.Interpreter}


def noise(shape: Shape, dtype: DTypeLike) -> NDArray[Any]:
    """Any bytes, floats from 0 to 1, ones for integers that may be indices, or a sentence."""
    rng, dtype = np.random.default_rng(0), np.dtype(dtype)
    if dtype.kind in "OSU":
        return np.full(shape, b"What a wonderful film.")
    if dtype.kind == "f":
        return np.asarray(rng.random(shape)).astype(dtype)
    values = rng.integers(0, 256, shape) if dtype.itemsize <= 2 else np.ones(shape)
    return np.asarray(values).astype(dtype)


def open_interpreter(
    engine: str,
    model: Path,
    threads: int = 1,
    shape: Shape = (),
    fill: Filler = noise,
    **options: Any,
) -> Any:
    """twite's or LiteRT's `Interpreter`, ready to run. `shape` resizes the first input."""
    interpreter = INTERPRETERS[engine](model_path=str(model), num_threads=threads, **options)
    if shape:
        interpreter.resize_tensor_input(interpreter.get_input_details()[0]["index"], shape)
    interpreter.allocate_tensors()
    for detail in interpreter.get_input_details():
        interpreter.set_tensor(detail["index"], fill(detail["shape"], detail["dtype"]))
    return interpreter


def import_openvino() -> Any:
    """Importing its model converter would send a usage report, so that import is made to fail."""
    for module in ("openvino.tools.ovc", "openvino_telemetry"):
        sys.modules[module] = None  # type: ignore[assignment]
    return importlib.import_module("openvino")


def open_openvino(model: Path, threads: int, precision: str | None = "f32") -> Any:
    """Gives a request that is ready to run. By default, OpenVINO uses bfloat16 where it can."""
    settings = {
        **({"INFERENCE_PRECISION_HINT": precision} if precision else {}),
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,  # else it may use fewer threads than the others
        "ENABLE_CPU_PINNING": False,  # the calling thread is shared with the other engines
    }
    core = import_openvino().Core()
    network = core.read_model(model)
    if any(port.partial_shape.is_dynamic for port in network.inputs):
        # The other engines take the shapes that the file stores for its open dimensions.
        details = twite.Interpreter(model).get_input_details()
        network.reshape({i: detail["shape"].tolist() for i, detail in enumerate(details)})
    request = core.compile_model(network, "CPU", settings).create_infer_request()
    for tensor in request.input_tensors:
        tensor.data[...] = noise(tensor.data.shape, tensor.data.dtype)
    return request


def load_onnx_runtime(model: Path, threads: int) -> Run:
    """It reads no .tflite file, so it runs the export that modern.py has put beside that."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # else importing it starts to send usage reports
    runtime = importlib.import_module("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # once a run has ended
    session = runtime.InferenceSession(
        model.with_suffix(".onnx"), options, ["CPUExecutionProvider"]
    )
    types = {"tensor(float)": np.float32, "tensor(int64)": np.int64}
    inputs = {each.name: noise(each.shape, types[each.type]) for each in session.get_inputs()}
    return functools.partial(session.run, None, inputs)


@contextlib.contextmanager
def silenced_stderr() -> Iterator[None]:
    """LiteRT announces XNNPACK once in each process, and has no setting that stops it."""
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def load(engine: str, model: Path, threads: int = 1) -> Run:
    """The model has run once by the time that this returns."""
    run: Run
    if engine == OPENVINO:
        run = functools.partial(open_openvino(model, threads).infer, share_outputs=True)
    elif engine == ONNX_RUNTIME:
        run = load_onnx_runtime(model, threads)
    else:
        with silenced_stderr():
            run = open_interpreter(engine, model, threads).invoke
    run()
    return run

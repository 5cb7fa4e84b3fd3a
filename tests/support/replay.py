"""Runs cases on a build that Python cannot load, through the program tests/cross/replay.c."""

import os
import shlex
import subprocess
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from ai_edge_litert.schema_py_generated import TensorType

from . import families
from .builder import RUNS, Model, options
from .cases import Check, assert_close, expected_results, generated_model, generators
from .engines import ROOT, SHARED, on_litert, on_twite, results
from .layers import RELU6, Network

# Of the harness's trials, every so many are run; it must be odd, to guard both ends of operands.
TRIAL_STEP = os.environ.get("TWITE_TRIAL_STEP", "3")
SEEDS = int(os.environ.get("TWITE_TEST_SEEDS", 1))
NOT_PLAIN_BYTES = TensorType.STRING, TensorType.INT4, TensorType.UINT4, TensorType.INT2
REAL_MODELS = ["mobilenet_v1_025_224_uint8", "mlperf_tiny_kws_int8", "mlperf_tiny_resnet8_f32"]
TABULATED = [(op, {}) for op in ("ELU", "EXP", "GELU", "LOG", "LOGISTIC", "TANH")]
TABULATED += [("GELU", {"approximate": True}), ("SOFTMAX", {"beta": 40.0})]


@dataclass(frozen=True)
class Machine:
    level: str  # the best that it has
    build: str
    emulator: str = ""
    program: str = "{}"  # the pattern of a program's file name
    cap: str = ""  # for TWITE_ISA

    def start(self, program, *arguments, folder=None):
        path = ROOT / self.build / "tests/cross" / self.program.format(program)
        command = [*shlex.split(self.emulator), path, *arguments]
        environment = {**os.environ, "TWITE_ISA": self.cap}
        return subprocess.run(command, capture_output=True, text=True, env=environment, cwd=folder)

    def run(self, program, *arguments, folder=None):
        done = self.start(program, *arguments, folder=folder)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()


@dataclass
class Case:
    name: str
    content: bytes
    feeds: dict
    wanted: list  # from LiteRT, or from NumPy
    tolerance: float
    steps: int | None  # None where the differences of many nodes add up

    def __post_init__(self):
        self.native = results(on_twite(self.content), self.feeds)
        arrays = [*self.native, *(runs[0] for runs in self.feeds.values())]
        self.is_all_integer = all(array.dtype.kind not in "fc" for array in arrays)


def network_case(name, n, tolerance=1e-4, steps=1):
    content = n.build()
    wanted = results(on_litert(content, "plain"), n.feeds)
    return Case(name, content, n.feeds, wanted, tolerance, steps)


def replay(machine, cases, folder, allow_fp16=False):
    """For each case, its outputs and the names of its kernels."""
    paths = [folder / f"{number}.tflite" for number in range(len(cases))]
    for path, case in zip(paths, cases):
        path.write_bytes(case.content)
        inputs = (runs[run].tobytes() for run in range(RUNS) for runs in case.feeds.values())
        path.with_suffix(".tflite.in").write_bytes(b"".join(inputs))
    arguments = "2", str(int(allow_fp16)), "out", *(path.name for path in paths)
    level, *kernels = machine.run("replay", *arguments, folder=folder)
    assert level == machine.level and len(kernels) == len(cases)
    with (folder / "out").open("rb") as file:
        outputs = [
            [np.frombuffer(file.read(a.nbytes), a.dtype).reshape(a.shape) for a in case.native]
            for case in cases
        ]
        assert not file.read()
    return outputs, [line.split(",") for line in kernels]


def check(machine, cases, folder):
    """Returns the names of all kernels that ran."""
    outputs, kernels = replay(machine, cases, folder)
    for case, got in zip(cases, outputs):
        try:
            if case.is_all_integer:
                assert_close(got, case.native)
            if case.steps is not None:
                assert_close(got, case.wanted, case.tolerance, case.steps)
        except AssertionError as error:
            error.add_note(case.name)
            raise
    return {name for names in kernels for name in names}


def can_be_replayed(model):
    """Strings are pointers, NumPy unpacks narrow types, and empty inputs cannot count the runs."""
    ports = [model.record.tensors[i] for i in [*model.record.inputs, *model.record.outputs]]
    is_plain = all(port.type not in NOT_PLAIN_BYTES for port in ports)
    return is_plain and any(runs[0].size for runs in model.feeds.values())


@cache
def operator_cases():
    cases = []
    for op, pairs in generators().items():
        for (generator, variant), seed in product(pairs, range(SEEDS)):
            model, rules = generated_model(generator, op, variant, seed)
            if not can_be_replayed(model):
                continue
            rules, content = rules or Check(), model.build()
            wanted = expected_results(model, content, rules)
            tolerance = rules.tolerance if rules.cpu_tolerance is None else rules.cpu_tolerance
            steps = max(rules.cpu_steps, rules.ref_steps)
            cases.append(
                Case(f"{op} {variant} {seed}", content, model.feeds, wanted, tolerance, steps)
            )
    return cases


@cache
def table_cases():
    """What is computed from transcendental functions, over all of its domain and many scales."""
    cases = []
    for op, fields in TABULATED:
        m = Model(len(cases))
        table = options(op.title() + "Options", **fields) if fields else None
        for _ in range(24):
            source = m.quant("qint16", m.choice(2, 8, 30))
            x = m.input("qint16", [512, 2], source, values=np.arange(-32768, 32768, 64))
            m.output(m.op(op, [x], m.tensor("qint16", quant=m.quant("qint16", 3)), table))
        cases.append(Case(f"{op} {fields}", m.build(), m.feeds, [], 0, steps=None))
    return cases


LAYERS = {
    "first": lambda n: n.conv(n.start(1, 17, 19, 3), 24, 3, 2, clamp=RELU6),
    "pointwise": lambda n: n.conv(n.start(1, 7, 7, 40), 52, 1),
    "odd": lambda n: n.conv(n.start(2, 5, 5, 21), 19, 1),
    "3x3": lambda n: n.conv(n.start(1, 16, 16, 32), 32, 3),
    "long": lambda n: n.conv(n.start(1, 3, 4, 45), 12, 5),
    "row": lambda n: n.fully_connected(n.start(1, 300), 70),
    "transposed": lambda n: n.transposed(n.start(1, 5, 6, 12), 16, 3, 2),
    "depthwise": lambda n: n.depthwise(n.start(2, 9, 20, 28), 3),
    "strided depthwise": lambda n: n.depthwise(n.start(1, 12, 37, 16), 5, 2),
    "dilated depthwise": lambda n: n.depthwise(n.start(1, 9, 11, 10), 3, 1, 2),
    "bands": lambda n: n.depthwise(n.conv(n.start(1, 40, 40, 4), 96, 1), 3),
}


@cache
def layer_cases(variant):
    cases = []
    for name, build in LAYERS.items():
        n = Network(variant)
        build(n)
        cases.append(network_case(f"{name} {variant}", n, steps=3 if name == "bands" else 1))
    return cases


@cache
def network_cases():
    cases = []
    for family in families.mixed, families.elementwise_chains, families.inverted_residuals:
        for variant in "float32", "qint8", "quint8":
            for seed in range(3 * SEEDS):
                n = families.network(family, variant, seed)
                content = n.build()
                wanted = results(on_twite(content, "ref"), n.feeds)
                steps = 0 if variant == "float32" else None
                cases.append(
                    Case(
                        f"{family.__name__} {variant} {seed}", content, n.feeds, wanted, 1e-4, steps
                    )
                )
    return cases


@cache
def whole_model_cases():
    paths = [ROOT / "examples/fashion_mnist_int8.tflite"]
    paths += [SHARED / f"models/{name}.tflite" for name in REAL_MODELS if SHARED.exists()]
    cases, rng = [], np.random.default_rng(0)
    for path in paths:
        content = path.read_bytes()
        litert = on_litert(content, "xnnpack")
        (detail,) = litert.get_input_details()
        noise = rng.integers(0, 128, (RUNS, *detail["shape"])).astype(detail["dtype"])
        feeds = {detail["index"]: list(noise)}
        cases.append(Case(path.stem, content, feeds, results(litert, feeds), 1e-4, 8))
    return cases


def check_kernels(machine):
    levels, verdict = machine.run("check_kernels", "-l", machine.level, "-e", TRIAL_STEP)
    assert levels.split()[1:] == [machine.level] and verdict.endswith("trials passed")

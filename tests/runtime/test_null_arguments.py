"""Calls every function that twite.h declares with each of its pointers null, and with all."""

import ctypes
import re

import pytest

from support.builder import Model
from support.bundles import task
from support.engines import ROOT
from support.graphs import apply
from twite._library import Error, lib

BAD_ARGUMENT = 1
OWNED = ("twite_model", "twite_network", "twite_runner", "twite_bundle")
HANDLES = (*OWNED, "twite_tensor", "twite_call")
HEADER = re.sub(r"/\*.*?\*/|#.*?\n", "", (ROOT / "include" / "twite.h").read_text(), flags=re.S)
FUNCTIONS = {
    name: (result.strip(), [each.strip() for each in parameters.split(",") if each != "void"])
    for result, name, parameters in re.findall(r"TWITE_API ([^;(]*?)(\w+)\(([^)]*)\);", HEADER)
}


def function(name):
    def c_type(declaration):
        kinds = {"double": ctypes.c_double, "size_t": ctypes.c_size_t, "bool": ctypes.c_bool}
        return (
            ctypes.c_void_p
            if "*" in declaration
            else kinds.get(declaration.split()[0], ctypes.c_int)
        )

    result, parameters = FUNCTIONS[name]
    prototype = ctypes.CFUNCTYPE(
        None if result == "void" else c_type(result), *map(c_type, parameters)
    )
    return prototype((name, lib))


def handle_type(declaration):
    return next((kind for kind in HANDLES if f"{kind} *" in declaration), None)


@pytest.fixture
def arguments(tmp_path):
    """Gives a sound value for a parameter, from its declaration."""
    m = Model()
    apply(m, "NEG", m.input("float32", [1], name="x"))
    content, path = m.build(), tmp_path / "model.tflite"
    path.write_bytes(content)
    model = function("twite_model_from_file")(bytes(path), None)
    network = function("twite_network_create")(model, None, None)
    runner = function("twite_runner_create")(network, None, None)
    tensor = function("twite_runner_input")(runner, 0)
    archive = task({"x": content})
    bundle = function("twite_bundle_from_memory")(archive, len(archive), 0, None)
    handles = dict(zip(HANDLES, (model, network, runner, bundle, tensor, None)))
    named = {"path": bytes(path), "bytes": content, "name": b"x", "options": None}

    def sound(declaration):
        name = re.split(r"\W", declaration)[-1]
        if "*" not in declaration:
            return {"size": len(content), "rank": 1}.get(name, 0)
        if kind := handle_type(declaration):
            return handles[kind]
        return named.get(name, ctypes.create_string_buffer(len(content)))

    yield sound
    for kind in OWNED:
        function(f"{kind}_release")(handles[kind])


def test_the_header_was_understood():
    assert len(FUNCTIONS) == HEADER.count("TWITE_API") > 50


@pytest.mark.parametrize("name", [name for name, (_, p) in FUNCTIONS.items() if "*" in str(p)])
def test_null_is_an_error_or_is_allowed(name, arguments):
    result, parameters = FUNCTIONS[name]
    pointers = [each for each in parameters if "*" in each]
    for nulls in [*([each] for each in pointers), pointers]:
        error = Error()
        values = {each: None if each in nulls else arguments(each) for each in parameters}
        reports = values.get("twite_error *error") is not None
        if reports:
            values["twite_error *error"] = ctypes.byref(error)
        returned = function(name)(*values.values())
        if not any(map(handle_type, nulls)):
            continue
        failures = [BAD_ARGUMENT] if result == "twite_status" else [None, 0, -1]
        assert returned in failures, nulls
        assert not reports or (error.status == BAD_ARGUMENT and error.message), nulls

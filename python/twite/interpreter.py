"""LiteRT's `interpreter` module, on twite."""

from __future__ import annotations

import enum
import os
from collections.abc import Callable, Sequence
from operator import index as as_index
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._file import ModelFile
from ._network import Network, Settings
from ._revisable import RevisableRunner
from .delegate import Delegate, load_delegate
from .signature_runner import SignatureRunner

__all__ = [
    "Delegate",
    "Interpreter",
    "InterpreterWithCustomOps",
    "OpResolverType",
    "SignatureRunner",
    "load_delegate",
]


def _as_bytes(content: Any) -> bytes:
    return content if isinstance(content, bytes) else bytes(memoryview(content))


class OpResolverType(enum.Enum):
    """`BUILTIN_REF` selects the `ref` backend, and the last the built-in kernels' rounding."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


class Interpreter:
    """Runs one model. `invoke` releases the GIL. Threads that share it share its tensors.

    The arguments are LiteRT's. Those that only tune its delegates are accepted and mean nothing
    here. Those that must be named are twite's own:

    - `part`, the name of one of a bundle's models, in place of its main one
    - `backends`, a comma-separated preference list; `fallback` lets `ref` take what they decline
    - `isa`, a cap on the instruction set
    - `allow_fp16`, which lets float32 layers compute in half precision
    - `cache_directory`, an existing folder for compiled GPU programs
    - `memory_budget`, in bytes
    - `keep`, the indices of intermediate tensors that every run leaves readable
    """

    def __init__(
        self,
        model_path: str | os.PathLike[str] | None = None,
        model_content: bytes | None = None,
        experimental_delegates: Sequence[Delegate] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: enum.Enum = OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        experimental_disable_delegate_clustering: bool = False,
        experimental_default_delegate_latest_features: bool = False,
        experimental_compress_quantization_zero_points: bool = False,
        experimental_disable_delegate_node_fusion: bool = False,
        experimental_force_delegate_node_profiling: bool = False,
        *,
        part: str | None = None,
        backends: str | None = None,
        fallback: bool = True,
        isa: str | None = None,
        allow_fp16: bool = False,
        cache_directory: str | os.PathLike[str] | None = None,
        memory_budget: int | None = None,
        keep: Sequence[int] = (),
    ) -> None:
        if model_path and model_content:
            raise ValueError("Can't both provide `model_path` and `model_content`")
        if not model_path and model_content is None:
            raise ValueError("`model_path` or `model_content` must be specified.")
        # By value, so that LiteRT's own enum serves too.
        resolver = OpResolverType(getattr(experimental_op_resolver_type, "value", None))
        if backends is None and resolver is OpResolverType.BUILTIN_REF:
            backends = "ref"
        settings = Settings(
            threads=1 if num_threads is None else num_threads,
            backends=backends,
            fallback=fallback,
            isa=isa,
            allow_fp16=allow_fp16,
            cache_directory=cache_directory,
            memory_budget=memory_budget,
            keep=keep,
            keep_all=experimental_preserve_all_tensors,
            builtin_rounding=resolver is OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        )
        for delegate in experimental_delegates or ():
            if not isinstance(delegate, Delegate):
                raise ValueError("twite cannot host LiteRT's delegates; choose with `backends`")
            settings = settings._replace(**delegate._settings)
        source = os.fsdecode(model_path) if model_path else _as_bytes(model_content)
        self._file = ModelFile.open(source, part)
        self._runner = RevisableRunner(Network(self._file, settings))
        self._compress_zero_points = experimental_compress_quantization_zero_points

    @property
    def experimental_compress_quantization_zero_points(self) -> bool:
        return self._compress_zero_points

    def allocate_tensors(self) -> None:
        """Plans for the current input shapes. `invoke` does so itself when it has to."""
        self._runner.prepare(0)

    def get_input_details(self) -> list[dict[str, Any]]:
        return self._details(0, self._file.inputs())

    def get_output_details(self) -> list[dict[str, Any]]:
        return self._details(0, self._file.outputs())

    def get_tensor_details(self, subgraph_index: int = 0) -> list[dict[str, Any]]:
        return self._details(subgraph_index, range(self._file.tensor_count(subgraph_index)))

    def num_subgraphs(self) -> int:
        return self._file.subgraph_count()

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        return {
            key: {"inputs": list(signature.inputs), "outputs": list(signature.outputs)}
            for key, signature in self._file.signatures().items()
        }

    def get_signature_runner(self, signature_key: str | None = None) -> SignatureRunner:
        """The key may be left out if the model has exactly one signature."""
        return SignatureRunner(self, signature_key)

    def resize_tensor_input(
        self, input_index: int, tensor_size: ArrayLike, strict: bool = False
    ) -> None:
        """With `strict`, only dimensions that the model leaves open may change.

        A new shape resets the variable tensors. Outputs follow from the inputs, so resizing one
        does nothing.
        """
        if np.ndim(tensor_size) > 1:
            raise ValueError(f"Shape should be 1D instead of {np.ndim(tensor_size)}.")
        shape, index = [int(extent) for extent in np.ravel(tensor_size)], as_index(input_index)
        if strict:
            signature = self._details(0, [index])[0]["shape_signature"].tolist()
            changed = (s not in (-1, n) for s, n in zip(signature, shape))
            if len(shape) != len(signature) or any(changed):
                raise RuntimeError(
                    f"Cannot resize tensor {index} strictly to {shape}: "
                    f"its shape signature is {signature}"
                )
        is_result = index in set(self._file.outputs()) - set(self._file.inputs())
        if not is_result or self._file.tensor(0, index).is_constant:
            self._runner.resize(0, index, shape)

    def set_tensor(self, tensor_index: int, value: ArrayLike) -> None:
        """Writes an input, a variable or a weight. A new weight has the model planned again."""
        self._runner.write(0, as_index(tensor_index), value)

    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> Any:
        """A copy of the tensor: an array, or at rank 0 a scalar.

        An intermediate tensor has the values of the last `invoke`. One that was not kept is
        computed again, without advancing the state, and where that cannot be done it is an error.
        """
        array = self._runner.read(as_index(subgraph_index), as_index(tensor_index))
        return array if array.ndim or array.dtype == object else array[()]

    def tensor(self, tensor_index: int) -> Callable[[], NDArray[Any]]:
        """A function that gives an array over the tensor's own memory.

        Keep the function, not the array: while one lives, whatever could move the memory raises
        `RuntimeError`, `invoke` included.
        """
        return lambda: self._runner.view(as_index(tensor_index))

    def invoke(self) -> None:
        self._runner.run(0)

    def reset_all_variables(self) -> None:
        """Restores all state, resource variables included."""
        self._runner.reset()

    def cancel(self) -> None:
        """From any thread, makes the run in progress raise `CancelledError`."""
        self._runner.cancel()

    def set_deadline(self, seconds: float | None) -> None:
        """From now on, a run that lasts longer raises `DeadlineError`."""
        self._runner.set_deadline(seconds)

    def _details(self, subgraph: int, indices: Sequence[int]) -> list[dict[str, Any]]:
        found = self._runner.details(subgraph, indices)
        for details in found if self._compress_zero_points else ():
            parameters = details["quantization_parameters"]
            if len(set(parameters["zero_points"])) == 1:
                parameters["zero_points"] = parameters["zero_points"][:1]
        return found

    # These are private in LiteRT too, but programs call them.

    def _get_full_signature_list(self) -> dict[str, dict[str, dict[str, int]]]:
        return {
            key: {"inputs": signature.inputs, "outputs": signature.outputs}
            for key, signature in self._file.signatures().items()
        }

    def _get_tensor_details(self, tensor_index: int, subgraph_index: int = 0) -> dict[str, Any]:
        return self._details(int(subgraph_index), [int(tensor_index)])[0]

    def _get_op_details(self, op_index: int) -> dict[str, Any]:
        name, inputs, outputs = self._file.operator(0, int(op_index))
        operand_types, result_types = (
            [self._file.tensor(0, index).kind for index in indices if index >= 0]
            for indices in (inputs, outputs)
        )
        return {
            "index": int(op_index),
            "op_name": name,
            "inputs": np.array(inputs, np.int32),
            "outputs": np.array(outputs, np.int32),
            "operand_types": operand_types,
            "result_types": result_types,
        }

    def _get_ops_details(self) -> list[dict[str, Any]]:
        return [self._get_op_details(i) for i in range(len(self._file.operator_names()))]

    def _safe_to_run(self) -> bool:
        return not self._runner.has_views()

    def _ensure_safe(self) -> None:
        self._runner.require_no_views()


class InterpreterWithCustomOps(Interpreter):
    """Registerers are C++ functions on LiteRT's internals, so only an empty list is accepted."""

    def __init__(self, custom_op_registerers: Sequence[object] | None = None, **kwargs: Any):
        if custom_op_registerers:
            raise ValueError(
                "twite cannot call LiteRT's operator registerers. Leave them out: the common "
                "custom operators are built in"
            )
        super().__init__(**kwargs)

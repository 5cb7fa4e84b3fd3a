"""LiteRT's `Interpreter` interface, on twite."""

from __future__ import annotations

import ctypes
import enum
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._library import Options
from ._runner import Runner
from .signature_runner import SignatureRunner


class OpResolverType(enum.Enum):
    """`BUILTIN_REF` selects the `ref` backend; the others all mean `cpu`."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


class Interpreter:
    """Runs one model. It serves one thread at a time; `invoke` releases the GIL.

    The arguments are LiteRT's. Those that only tune its delegates are accepted and mean nothing
    here. twite adds `backends`, a comma-separated preference list; `fallback`, which lets `ref`
    take what they decline; and `isa`, a cap on the instruction set.
    """

    def __init__(
        self,
        model_path: str | os.PathLike[str] | None = None,
        model_content: bytes | None = None,
        experimental_delegates: Sequence[object] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: OpResolverType = OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        experimental_disable_delegate_clustering: bool = False,
        experimental_default_delegate_latest_features: bool = False,
        experimental_compress_quantization_zero_points: bool = False,
        experimental_disable_delegate_node_fusion: bool = False,
        experimental_force_delegate_node_profiling: bool = False,
        *,
        backends: str | None = None,
        fallback: bool = True,
        isa: str | None = None,
        allow_fp16: bool = False,
        cache_directory: str | os.PathLike[str] | None = None,
        memory_budget: int | None = None,
    ) -> None:
        if model_path is not None and model_content is not None:
            raise ValueError("Can't both provide `model_path` and `model_content`")
        if model_path is None and model_content is None:
            raise ValueError("`model_path` or `model_content` must be specified.")
        if experimental_delegates:
            raise ValueError("twite cannot host delegates; choose with `backends` instead")
        if num_threads is not None and not (isinstance(num_threads, int) and num_threads >= 1):
            raise ValueError(f"num_threads must be an int of at least 1, not {num_threads!r}")
        # By value, so that LiteRT's own enum serves too.
        resolver = OpResolverType(getattr(experimental_op_resolver_type, "value", None))
        if backends is None and resolver is OpResolverType.BUILTIN_REF:
            backends = "ref"
        options = Options(
            size=ctypes.sizeof(Options),
            threads=min(num_threads or 1, 2**31 - 1),
            no_fallback=not fallback,
            keep_all=experimental_preserve_all_tensors,
            backends=None if backends is None else backends.encode(),
            isa=None if isa is None else isa.encode(),
            allow_fp16=allow_fp16,
            cache_directory=None if cache_directory is None else os.fsencode(cache_directory),
            memory_budget=memory_budget or 0,
        )
        source = bytes(model_content or b"") if model_path is None else os.fsdecode(model_path)
        self._runner = Runner(source, options)

    def allocate_tensors(self) -> None:
        """Plans for the current input shapes. `invoke` does so itself when it has to."""
        self._runner.prepare(0)

    def get_input_details(self) -> list[dict[str, Any]]:
        return [self._runner.tensor(0, index).details() for index in self._runner.inputs()]

    def get_output_details(self) -> list[dict[str, Any]]:
        return [self._runner.tensor(0, index).details() for index in self._runner.outputs()]

    def get_tensor_details(self, subgraph_index: int = 0) -> list[dict[str, Any]]:
        indices = range(self._runner.tensor_count(subgraph_index))
        return [self._runner.tensor(subgraph_index, index).details() for index in indices]

    def num_subgraphs(self) -> int:
        return self._runner.subgraph_count()

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        return {
            key: {"inputs": list(signature.inputs), "outputs": list(signature.outputs)}
            for key, signature in sorted(self._runner.signatures().items())
        }

    def get_signature_runner(self, signature_key: str | None = None) -> SignatureRunner:
        """The key may be left out if the model has exactly one signature."""
        signatures = self._runner.signatures()
        if signature_key is None and len(signatures) == 1:
            (signature_key,) = signatures
        if signature_key not in signatures:
            raise ValueError(
                f"Invalid signature_key {signature_key!r}: the model has {sorted(signatures)}"
            )
        return SignatureRunner(self._runner, signatures[signature_key])

    def resize_tensor_input(
        self, input_index: int, tensor_size: ArrayLike, strict: bool = False
    ) -> None:
        """With `strict`, only dimensions that the model leaves open may change."""
        shape = [int(extent) for extent in np.ravel(tensor_size)]
        signature = self._runner.tensor(0, input_index).shape_signature
        fits = len(shape) == len(signature) and all(s in (-1, n) for s, n in zip(signature, shape))
        if strict and not fits:
            raise RuntimeError(
                f"Cannot resize tensor {input_index} strictly to {shape}: "
                f"its shape signature is {list(signature)}"
            )
        self._runner.resize(0, input_index, shape)

    def set_tensor(self, tensor_index: int, value: ArrayLike) -> None:
        self._runner.write(0, tensor_index, value)

    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> NDArray[Any]:
        """A copy of an input, output, constant or preserved tensor."""
        return self._runner.tensor(subgraph_index, tensor_index).read()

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

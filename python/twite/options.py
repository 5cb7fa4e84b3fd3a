"""LiteRT's module of this name, for `twite.compiled_model`."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from types import SimpleNamespace

from ._network import Settings
from .hardware_accelerator import HardwareAccelerator

_FORCE_FP16 = 4  # among XNNPACK's flags


class CpuKernelMode(enum.IntEnum):
    DELEGATE = 0
    XNNPACK = 0
    REFERENCE = 1
    BUILTIN = 2


@dataclass
class CpuOptions:
    """Of `xnnpack_flags`, only the one that forces half precision has an effect."""

    num_threads: int = 0
    kernel_mode: CpuKernelMode | None = None
    enable_ynnpack: bool = False
    xnnpack_flags: int | None = None
    xnnpack_weight_cache_path: str = ""


@dataclass
class GpuOptions:
    """None has an effect: the GPU keeps float32 accuracy unless half precision is forced."""

    enforce_f32: bool = False
    constant_tensor_sharing: bool = False
    infinite_float_capping: bool = False
    benchmark_mode: bool = False
    allow_src_quantized_fc_conv_ops: bool = False
    hint_waiting_for_completion: bool = False


class QualcommOptions(SimpleNamespace):
    """Takes any settings, since twite drives no NPU."""


class IntelOpenVinoOptions(SimpleNamespace):
    """Takes any settings, since twite drives no NPU."""


class Options:
    def __init__(
        self,
        hardware_accelerators: HardwareAccelerator = HardwareAccelerator.CPU,
        cpu_options: CpuOptions | None = None,
        gpu_options: GpuOptions | None = None,
        qualcomm_options: QualcommOptions | None = None,
        intel_openvino_options: IntelOpenVinoOptions | None = None,
    ) -> None:
        self.hardware_accelerators = hardware_accelerators
        self.cpu_options = cpu_options or CpuOptions()
        self.gpu_options = gpu_options or GpuOptions()
        self.qualcomm_options = qualcomm_options or QualcommOptions()
        self.intel_openvino_options = intel_openvino_options or IntelOpenVinoOptions()

    @classmethod
    def create(cls) -> Options:
        return cls()

    def _as_settings(self) -> Settings:
        wanted, cpu = self.hardware_accelerators, self.cpu_options
        if wanted == HardwareAccelerator.NPU:
            raise RuntimeError("twite drives no NPU; add HardwareAccelerator.CPU or GPU")
        host = "ref" if cpu.kernel_mode == CpuKernelMode.REFERENCE else "cpu"
        return Settings(
            threads=max(int(cpu.num_threads), 1),
            backends=f"opencl,{host}" if wanted & HardwareAccelerator.GPU else host,
            allow_fp16=bool(max(cpu.xnnpack_flags or 0, 0) & _FORCE_FP16),
            builtin_rounding=cpu.kernel_mode == CpuKernelMode.BUILTIN,
        )

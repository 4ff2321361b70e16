"""Kernels for arrays on NVIDIA GPUs, compiled by NVRTC and launched through the driver."""

from ..._engine import _native, uncompiled
from ...plugin import API_VERSION, CUDA, Device, Launch, Signature


class CudaBackend:
    api_version = API_VERSION
    priority = 0
    takes_indices = True
    device_types = (CUDA,)

    def probe(self) -> str:
        from .runtime import describe

        if _native is uncompiled:
            raise RuntimeError(f"its launcher was not compiled: {uncompiled.obstacle()}")
        return describe()

    def has_float64(self, device: Device) -> bool:
        return True

    def prepare(self, signature: Signature) -> Launch | None:
        from .._device.program import is_served
        from .runtime import CudaLaunch

        return CudaLaunch(signature) if _native is not uncompiled and is_served(signature) else None


backend = CudaBackend()

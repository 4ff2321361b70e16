"""Kernels for arrays on NVIDIA GPUs, compiled by NVRTC and launched through CuPy."""

from ...plugin import API_VERSION, CUDA, Device, Kernel


class CudaBackend:
    api_version = API_VERSION
    priority = 0
    device_types = (CUDA,)

    def probe(self) -> str:
        from .runtime import describe

        return describe()

    def kernel(self, operation: str, dtype: str, device: Device) -> Kernel | None:
        from .._device import find_kernel
        from .runtime import runtime

        return find_kernel(operation, dtype, runtime)


backend = CudaBackend()

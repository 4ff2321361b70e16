"""Kernels for arrays on SYCL devices, written in C++ for OpenCL and launched through dpctl."""

from ...plugin import API_VERSION, ONEAPI, Launch, Signature


class SyclBackend:
    api_version = API_VERSION
    priority = 0
    takes_indices = True
    device_types = (ONEAPI,)

    def probe(self) -> str:
        from .runtime import describe

        return describe()

    def prepare(self, signature: Signature) -> Launch | None:
        from .._device.program import is_served
        from .launch import SyclLaunch

        return SyclLaunch(signature) if is_served(signature) else None


backend = SyclBackend()

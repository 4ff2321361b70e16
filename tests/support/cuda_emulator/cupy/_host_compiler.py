"""Builds the CUDA source with g++, in place of NVRTC."""

import hashlib
import subprocess
import tempfile
from pathlib import Path

from aapi_random.backends._device.source import ENTRY
from aapi_random.backends.cuda import compiler

_SHIM = Path(__file__).with_name("shim.h")
# A misaligned access, which the host would forgive and a GPU would not, stops the process.
_COMMAND = [
    *("g++", "-std=c++17", "-O1", "-ffp-contract=off", "-fno-strict-aliasing", "-w", "-pipe"),
    *("-fsanitize=alignment", "-fsanitize-undefined-trap-on-error", "-shared", "-fPIC"),
    *("-fvisibility-inlines-hidden", "-include", str(_SHIM), "-x", "c++", "-"),
]

# For the tests that want the real compiler.
nvrtc_compile = compiler.compile_source


def _compile_source(text, architecture):
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "kernel.so")
        done = subprocess.run(
            [*_COMMAND, "-o", library],
            input=f"{text}\nEMULATE({ENTRY})\n",
            capture_output=True,
            text=True,
        )
        if done.returncode != 0:
            raise RuntimeError(f"g++ failed:\n{done.stderr}")
        return compiler.Compiled(library.read_bytes(), b"", "")


def replace_nvrtc():
    """The version is in the disk cache's key, so a real GPU never meets these binaries."""
    recipe = hashlib.sha256(_SHIM.read_bytes() + Path(__file__).read_bytes()).hexdigest()[:8]
    compiler.version = lambda: f"the g++ emulator {recipe}"
    compiler.known_capabilities = lambda: [90]
    compiler.compile_source = _compile_source

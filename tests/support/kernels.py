"""Compiles a test's own C++ against the installed kernels' headers."""

import ctypes
import os
import subprocess
from pathlib import Path

import aapi_random as ar


def compiled(source, folder):
    library = folder / f"{source.stem}.so"
    flags = ["-std=c++17", "-O1", "-ffp-contract=off", "-shared", "-fPIC"]
    include = f"-I{Path(ar.__file__).parent}"
    subprocess.run([os.getenv("CXX", "c++"), *flags, include, source, "-o", library], check=True)
    return ctypes.CDLL(str(library))

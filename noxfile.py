"""Every check of the project. ``nox`` runs the basic ones, and ``nox --list`` shows all."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv"
nox.options.sessions = ["lint", "numpy", "array-api-strict"]

ROOT = Path(__file__).parent
TEST_TOOLS = ["pytest-xdist", "ml_dtypes", "array-api-strict>=2.6", "matplotlib", "pandas"]
TORCH = "torch==2.13.0"
# Where each dtype and layout costs a kernel's build, CI checks the conformance of these alone. The
# backend's own tests compare every operation with the CPU. `nox -s dpnp -- all` checks the rest.
SOME_OF_EACH_KIND = ["normal", "gamma", "poisson", "integers", "stats.Gamma", "logsumexp"]
BUILD_INPUTS = ["aapi_random", "conformance", "CMakeLists.txt", "pyproject.toml"]


def wheel(session):
    """The wheel of the package's sdist, built again only if a source is newer."""
    folder = ROOT / ".nox" / f"wheel-{sys.implementation.cache_tag}"
    paths = [path for name in BUILD_INPUTS for path in (ROOT / name, *(ROOT / name).rglob("*"))]
    newest = max(path.stat().st_mtime for path in paths if "__pycache__" not in path.parts)
    if not any(built.stat().st_mtime > newest for built in folder.glob("*.whl")):
        shutil.rmtree(folder, ignore_errors=True)
        build(session, "--out-dir", folder)
    return next(folder.glob("*.whl"))


def build(session, *arguments, env=None):
    session.run_install(
        sys.executable,
        "-m",
        "uv",
        "build",
        "--quiet",
        "--python",
        sys.executable,
        *arguments,
        env=env,
        external=True,
    )


def install(session, *packages, extras=()):
    session.install(
        f"{wheel(session)}[{','.join(['conformance', *extras])}]", *TEST_TOOLS, *packages
    )


def install_built_with(session, flags):
    """The baseline and the AVX2 module, under other compiler flags."""
    folder = Path(session.create_tmp())
    settings = f"CMAKE_CXX_FLAGS_RELEASE={flags}", "AR_TARGETS=baseline;avx2"
    build(session, "--wheel", "--out-dir", folder, *(f"-Ccmake.define.{item}" for item in settings))
    session.install(f"{next(folder.glob('*.whl'))}[conformance]", *TEST_TOOLS)


def pytest(session, *arguments, env=None):
    session.run("pytest", "-q", "-n", "auto", *arguments, env=env)


def conform(session, label, *arguments, env=None):
    """The conformance suite, from the installed wheel and in another folder."""
    reports = ROOT / ".nox" / "reports"
    reports.mkdir(exist_ok=True)
    with session.chdir(session.create_tmp()):
        command = "python", "-m", "aapi_random.conformance", "--report", reports / f"{label}.json"
        session.run(*command, *arguments, env=env)


def conform_device(session, name, env):
    some = ["--dtypes", "float32", "int64", "--operations", *SOME_OF_EACH_KIND]
    chosen = [] if "all" in session.posargs else some
    conform(session, session.name, "--device", name, "--backend", name, *chosen, env=env)


def check_library(session, folder, library, env=None):
    """A library's own folder of tests, and its examples in the manual."""
    pytest(session, f"tests/on_{folder}", env=env)
    session.run("pytest", "-q", "tests/manual", env={**(env or {}), "MANUAL_LIBRARY": library})


@nox.session
def lint(session):
    """ruff on all code, mypy on the source, and the layout of the C++."""
    session.install("ruff", "mypy", "clang-format", "numpy", "pytest", "hypothesis")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    sources = [path for pattern in ("*.h", "*.cpp") for path in Path("aapi_random").rglob(pattern)]
    session.run("clang-format", "--dry-run", "--Werror", *sources, log=False)


@nox.session
def numpy(session):
    """The tests that need no other array library, and the CPU kernels' conformance."""
    install(session, "pip", "setuptools>=70")
    pytest(session)
    conform(session, "numpy", "--backend", "cpu")


@nox.session(name="array-api-strict")
def array_api_strict(session):
    """The generic path, on a namespace that has the standard and nothing else."""
    install(session)
    generic = "--xp", "array_api_strict", "--backend", "generic", "--device"
    conform(session, "generic", *generic, "device1")
    for device in ("no_float64", "no_x64"):
        conform(session, device, *generic, device, "--operations", *SOME_OF_EACH_KIND, "binomial")


@nox.session(tags=["libraries"])
def dpnp(session):
    """The SYCL backend, on Intel's OpenCL CPU device. Needs clang-15 and llvm-spirv-15."""
    if platform.machine() != "x86_64":
        session.skip("dpnp is built for x86-64 alone")
    install(session, "intel-opencl-rt", extras=["sycl"])
    # The wheel of the driver does not register it.
    env = {"OCL_ICD_FILENAMES": str(Path(session.bin).resolve().parent / "lib" / "libintelocl.so")}
    check_library(session, "sycl", "dpnp", env=env)
    conform_device(session, "sycl", env)


@nox.session(name="cuda-emulated", tags=["libraries"])
def cuda_emulated(session):
    """The CUDA backend under the real NVRTC and a stand-in for CuPy that runs on the host."""
    install(session, "cuda-bindings>=13,<14", "nvidia-cuda-nvrtc>=13,<14")
    env = {
        "PYTHONPATH": str(ROOT / "tests" / "support" / "cuda_emulator"),
        "AAPI_RANDOM_CACHE_DIR": str(Path(session.create_tmp()).resolve() / "kernels"),
    }
    check_library(session, "cuda_emulated", "cupy", env=env)
    conform_device(session, "cuda", env)


@nox.session
def cupy(session):
    """The CUDA backend on a GPU."""
    install(session, "torch", "jax[cuda13]", extras=["cuda13"])
    check_library(session, "cupy", "cupy")
    conform(session, "cuda", "--device", "cuda", "--backend", "cuda")


@nox.session(tags=["libraries"])
def torch(session):
    """Tensors on the CPU kernels, and autograd."""
    install(session, "pip")
    session.run_install("python", "-m", "pip", "install", "-q", "--no-compile", TORCH)
    check_library(session, "torch", "torch")
    conform(session, "torch", "--xp", "torch", "--backend", "cpu")


@nox.session(tags=["libraries"])
def jax(session):
    """JAX arrays, eager and under its transforms."""
    install(session, "jax")
    check_library(session, "jax", "jax")
    conform(session, "jax", "--xp", "jax.numpy", "--backend", "cpu")


@nox.session(tags=["libraries"])
def dask(session):
    """Dask arrays, on threads and on a local cluster."""
    install(session, "dask[array,distributed]")
    check_library(session, "dask", "dask")
    conform(
        session, "dask", "--xp", "dask.array", "--operations", *SOME_OF_EACH_KIND, "logsumexp_vjp"
    )


@nox.session(tags=["libraries"])
def docs(session):
    """The manual, built into site/."""
    session.install(wheel(session), "mkdocs<2", "mkdocs-material")
    session.run("mkdocs", "build", "--strict", "--quiet")


@nox.session
def sanitizers(session):
    """The CPU kernels' tests under AddressSanitizer and UndefinedBehaviorSanitizer, with GCC."""
    flags = "-O1 -fsanitize=address,undefined -fno-sanitize-recover=all"
    install_built_with(session, flags)
    runtimes = (
        subprocess.check_output(["g++", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    )
    env = {"LD_PRELOAD": " ".join(runtimes), "ASAN_OPTIONS": "detect_leaks=0"}
    files = [
        f"tests/core/test_{name}.py"
        for name in ("arguments", "picks_and_orders", "same_bits", "shortcut")
    ]
    # Sanitizers change the use of memory, and have nothing to find on the generic path.
    chosen = "not memory and not generic and not strict"
    pytest(session, *files, "tests/densities", "tests/logsumexp", "-k", chosen, env=env)


@nox.session(name="avx512-emulated")
def avx512_emulated(session):
    """The AVX-512 code's results, on an AVX2 processor. Needs libsimde-dev."""
    install_built_with(session, f"-O1 -include {ROOT / 'tests' / 'cross' / 'avx512_on_avx2.h'}")
    pytest(session, "tests/core", "tests/densities", "tests/logsumexp")
    conform(session, session.name, "--backend", "cpu")


@nox.session
def aarch64(session):
    """The NEON build's bits. Needs g++-aarch64-linux-gnu and qemu-user."""
    install(session)
    session.run("pytest", "-q", "tests/cross")


@nox.session
def dieharder(session):
    """The raw stream under dieharder, whose tests' numbers may follow ``--``. All take hours."""
    session.install(wheel(session))
    session.run("python", "tests/cross/dieharder.py", *session.posargs)


@nox.session
@nox.parametrize("source", ["sdist", "git"])
def packaging(session, source):
    """pip installs from a source into an empty environment. Other sessions test the wheel."""
    folder = Path(session.create_tmp()).resolve()
    build(session, "--sdist", "--out-dir", folder)
    origin = f"git+{ROOT.as_uri()}" if source == "git" else next(folder.glob("*.tar.gz")).as_uri()
    session.install("pip")
    session.run("python", "-m", "pip", "install", "-q", f"aapi-random[conformance] @ {origin}")
    session.run("python", ROOT / "examples" / "quickstart.py")
    conform(session, source, "--backend", "cpu")


@nox.session(python="3.11")
def oldest(session):
    """The oldest Python and dependencies that the package declares."""
    install(session, "numpy==2.1.*", "array-api-compat==1.12.*")
    pytest(session, "tests/core", "tests/densities", "tests/logsumexp")


@nox.session(python="3.14")
def newest(session):
    """The newest Python and NumPy, built with Clang."""
    session.install(".[conformance]", *TEST_TOOLS, env={"CXX": os.getenv("CXX", "clang++")})
    pytest(session, "tests/core", "tests/densities", "tests/logsumexp")
    conform(session, "newest", "--backend", "cpu")


@nox.session
def benchmark(session):
    """Speed beside the peers. It rewrites the figures in docs/measured, so use a quiet machine."""
    install(session, "jax", "mkl_random", "pip")
    session.run_install("python", "-m", "pip", "install", "-q", TORCH)
    session.run("python", "benchmarks/run.py", "--write", *session.posargs)

"""Every check of the project. ``nox`` runs the basic ones, and ``nox --list`` shows all."""

import os
import platform
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv"
nox.options.sessions = ["lint", "numpy"]

ROOT = Path(__file__).parent
TEST_TOOLS = ["pytest-xdist", "ml_dtypes", "array-api-strict>=2.6", "matplotlib"]
TEST_TOOLS += ["pandas", "xarray", "astropy", "pint"]
TORCH = "torch==2.13.0"
# Where each dtype and layout costs a kernel's build, CI checks the conformance of these alone. The
# backend's own tests compare every operation with the CPU. `nox -s dpnp -- all` checks the rest.
SOME_OF_EACH_KIND = ["normal", "gamma", "poisson", "integers", "stats.Gamma", "logsumexp"]
# Gamma's second form, by its rate, is of no other kind than its first.
FIRST_FORM = ["--exclude", "stats.Gamma/*/*[[]rate]"]
# Tails are computed in float64 for either dtype. The noncentral laws' tails and gradients are long
# sums, which tests/distributions has on NumPy's generic path.
SLOW_WHEN_STRICT = ["stats.*/float32/tails.*", "stats.*/float32/summaries.log_quantiles"]
SLOW_WHEN_STRICT += ["stats.Noncentral*/*/tails.*", "stats.NoncentralF/*/densities.*"]
# The slowest checks run the same programs in every library as in NumPy. Elsewhere they run only for
# the laws whose names begin with G, which are of all kinds.
SLOW_TO_TRACE = [f"stats.[!G]*/*/{x}" for x in ("summaries.log_quantiles", "moments.derived")]
# SYCL's driver takes half a minute to build each of these. The emulated GPU runs the same source.
SLOW_TO_BUILD = [f"*/{x}" for x in ("tails.edges", "tails.gradients", "summaries.log_quantiles")]
# The tests of the library itself, without those of the conformance suite and the manual.
OWN_TESTS = [
    "tests/release",
    "tests/engine",
    "tests/formulas",
    "tests/generator",
    "tests/distributions",
    "tests/arrangements",
    "tests/special",
    "tests/libraries",
    "tests/backends",
]
BUILD_INPUTS = ["aapi_random", "conformance", "cmake", "CMakeLists.txt", "pyproject.toml"]
# No check may pass on an install without kernels.
os.environ["AAPI_RANDOM_REQUIRE_KERNELS"] = "1"
# CI asks for all, and the tests then force each that the processor has.
TARGETS = os.getenv("AAPI_RANDOM_BUILD_TARGETS", "own")


def build_inputs():
    paths = (path for name in BUILD_INPUTS for path in (ROOT / name, *(ROOT / name).rglob("*")))
    return [path for path in paths if "__pycache__" not in path.parts]


def wheel(session):
    """The package's wheel. It shares the objects in build/ with ``pip install .``."""
    folder = ROOT / ".nox" / f"wheel-{sys.implementation.cache_tag}-{TARGETS}"
    newest = max(path.stat().st_mtime for path in build_inputs())
    if not any(built.stat().st_mtime > newest for built in folder.glob("*.whl")):
        shutil.rmtree(folder, ignore_errors=True)
        build(session, "--wheel", "--out-dir", folder)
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


def own_build_folder(session):
    """The environment for a build whose objects must not replace the usual ones."""
    return {"SKBUILD_BUILD_DIR": f"build/{session.name}"}


def install(session, *packages, extras=()):
    session.install(
        f"{wheel(session)}[{','.join(['conformance', *extras])}]", *TEST_TOOLS, *packages
    )


def install_built_with(session, flags):
    """The baseline and the AVX2 module, under other compiler flags."""
    session.env["AAPI_RANDOM_BUILD_TARGETS"] = "baseline,avx2"
    folder = Path(session.create_tmp())
    define = f"-Ccmake.define.CMAKE_CXX_FLAGS_RELEASE={flags}"
    build(session, "--wheel", "--out-dir", folder, define, env=own_build_folder(session))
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


def conform_device(session, name, env, spared=()):
    some = ["--dtypes", "float32", "int64", "--operations", *SOME_OF_EACH_KIND, *FIRST_FORM]
    chosen = [] if "all" in session.posargs else [*some, *spared]
    conform(session, session.name, "--device", name, "--backend", name, *chosen, env=env)


def run_examples(session, library, env=None):
    session.run("pytest", "-q", "tests/manual", env={**(env or {}), "MANUAL_LIBRARY": library})


def check_library(session, folder, library, env=None):
    """A library's own folder of tests, and its examples in the manual."""
    pytest(session, f"tests/on_{folder}", env=env)
    run_examples(session, library, env)


@nox.session
def lint(session):
    """ruff on all code, mypy on the source, and the layout of the C++."""
    session.install("ruff", "mypy", "clang-format", "numpy", "pytest", "hypothesis")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    session.run("mypy", "tests/typing/program.py")
    session.run("pytest", "-q", "--noconftest", "tests/typing")
    sources = [path for pattern in ("*.h", "*.cpp") for path in Path("aapi_random").rglob(pattern)]
    session.run("clang-format", "--dry-run", "--Werror", *sources, log=False)


@nox.session
def numpy(session):
    """The tests that need no other array library, and the CPU kernels' conformance."""
    install(session, "pip", "setuptools>=70")
    pytest(session)
    conform(session, "numpy", "--backend", "cpu")


@nox.session(name="array-api-strict", tags=["libraries"])
def array_api_strict(session):
    """The generic path, on a namespace that has only the standard. ``-- all`` leaves none out."""
    install(session)
    generic = "--xp", "array_api_strict", "--backend", "generic", "--device"
    spared = [] if "all" in session.posargs else ["--exclude", *SLOW_WHEN_STRICT, *SLOW_TO_TRACE]
    forms = [] if "all" in session.posargs else FIRST_FORM
    conform(session, "generic", *generic, "device1", *spared)
    some = "--operations", *SOME_OF_EACH_KIND, "binomial", *forms
    for device in ("no_float64", "no_x64"):
        conform(session, device, *generic, device, *some)


@nox.session(tags=["devices"])
def dpnp(session):
    """The SYCL backend, on Intel's OpenCL CPU device. Needs clang-15 and llvm-spirv-15."""
    if platform.machine() != "x86_64":
        session.skip("dpnp is built for x86-64 alone")
    install(session, "intel-opencl-rt", extras=["sycl"])
    # The wheel of the driver does not register it.
    env = {"OCL_ICD_FILENAMES": str(Path(session.bin).resolve().parent / "lib" / "libintelocl.so")}
    check_library(session, "sycl", "dpnp", env=env)
    conform_device(session, "sycl", env, SLOW_TO_BUILD)


@nox.session(name="cuda-emulated", tags=["devices"])
def cuda_emulated(session):
    """The CUDA backend under the real NVRTC, with stand-ins for the driver and for CuPy."""
    install(session, extras=["cuda13-kernels"])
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
    """Tensors on the CPU kernels, autograd and Pyro. Also on an emulated GPU."""
    install(session, "pip", extras=["cuda13-kernels"])
    session.run_install("python", "-m", "pip", "install", "-q", "--no-compile", TORCH, "pyro-ppl")
    check_library(session, "torch", "torch")
    session.run("pytest", "-q", "tests/on_pyro")
    session.run("pytest", "-q", "tests/on_cuda_libraries/test_torch.py")
    conform(session, "torch", "--xp", "torch", "--backend", "cpu", "--exclude", *SLOW_TO_TRACE)


@nox.session(tags=["libraries"])
def jax(session):
    """JAX arrays, eager, under its transforms and in NumPyro. Also on an emulated GPU."""
    install(session, "jax", "numpyro", extras=["cuda13-kernels"])
    check_library(session, "jax", "jax")
    check_library(session, "numpyro", "numpyro")
    session.run("pytest", "-q", "tests/on_cuda_libraries/test_jax.py")
    conform(session, "jax", "--xp", "jax.numpy", "--backend", "cpu", "--exclude", *SLOW_TO_TRACE)


@nox.session(name="oldest-jax", tags=["libraries"])
def oldest_jax(session):
    """The oldest JAX whose transforms we take part in, and one before it, which is told so."""
    install(session, "jax==0.10.0")
    pytest(session, "tests/on_jax/test_transforms.py", "tests/on_jax/test_shards.py")
    session.install("jax==0.9.0")
    session.run("pytest", "-q", "tests/on_jax/test_versions.py")


@nox.session(name="newest-jax", python="3.13", tags=["newer-python"])
def newest_jax(session):
    """The newest JAX, which needs a newer Python than the other sessions do, and so a build."""
    # One instruction set is enough here, and takes a third of the time.
    env = {"AAPI_RANDOM_BUILD_TARGETS": "own"}
    session.install(".[conformance,cuda13-kernels]", *TEST_TOOLS, "jax>=0.11.2", env=env)
    if "all" not in session.posargs:
        # These try each class's formulas for minutes. Other tests reach JAX's rules for them.
        slow = ["TestDerivatives", "test_divergences", "test_matrix_laws", "test_fit", "test_forms"]
        session.env["PYTEST_ADDOPTS"] = f"-k 'not ({' or '.join(slow)})'"
    check_library(session, "jax", "jax")
    session.run("pytest", "-q", "tests/on_cuda_libraries/test_jax.py")


@nox.session(name="oldest-torch")
def oldest_torch(session):
    """The oldest torch whose transforms we take part in, and one before it. Each is several GB."""
    install(session, "torch==2.11.0")
    check_library(session, "torch", "torch")
    session.install("torch==2.10.0")
    session.run("pytest", "-q", "tests/on_torch/test_versions.py")


@nox.session(tags=["libraries"])
def dask(session):
    """Dask arrays, on threads and on a local cluster, and Cubed's."""
    install(session, "dask[array,distributed]", "cubed")
    check_library(session, "dask", "dask")
    pytest(session, "tests/on_cubed")
    conform(
        session, "dask", "--xp", "dask.array", "--operations", *SOME_OF_EACH_KIND, "logsumexp_vjp"
    )


@nox.session(tags=["libraries"])
def recipes(session):
    """Our draws in Numba, C++ and Cython, and the manual's examples for other libraries."""
    install(session, "numba", "cython", "scikit-learn", "emcee")
    session.run("pytest", "-q", "tests/on_numba", "tests/on_compilers")
    for library in ("numba", "sklearn", "emcee"):
        run_examples(session, library)


@nox.session(tags=["builds"])
def docs(session):
    """The manual, built into site/."""
    session.install(wheel(session), "mkdocs<2", "mkdocs-material", "mkdocstrings[python]", "ruff")
    session.run("mkdocs", "build", "--strict", "--quiet")


@nox.session(tags=["builds"])
def sdist(session):
    """The sdist holds all that a build reads. The session ``packaging`` also compiles it."""
    folder = Path(session.create_tmp())
    build(session, "--sdist", "--out-dir", folder)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        held = {ROOT / name.partition("/")[2] for name in archive.getnames()}
    if missing := [str(path) for path in build_inputs() if path.is_file() and path not in held]:
        session.error(f"the sdist lacks {', '.join(missing)}")


@nox.session(name="no-compiler", tags=["builds"])
def no_compiler(session):
    """Without a compiler the install succeeds and the first call warns, unless it may not."""
    folder = Path(session.create_tmp()).resolve()
    env = {"CXX": "false", "SKBUILD_BUILD_DIR": str(folder / "build")}
    session.install("pip")
    session.run("pip", "install", "-q", ".", env=env, success_codes=[1], silent=True)
    session.run("pip", "install", "-q", ".", env={**env, "AAPI_RANDOM_REQUIRE_KERNELS": "0"})
    program = "import aapi_random as ar; ar.stats.Gamma(2).logsf(ar.Generator(1).gamma(2, size=9))"
    printed = session.run("python", "-P", "-W", "always", "-c", program, silent=True)
    if printed.count("CXX=false does not work") != 1:
        session.error(f"expected one warning that names the compiler, got:\n{printed}")


@nox.session(name="other-systems")
@nox.parametrize(
    "step", [nox.param("compile", id="compile", tags=["builds"]), nox.param("link", id="link")]
)
def other_systems(session, step):
    """The native code compiles and links for Windows and macOS. ``-- all`` tries more of them."""
    session.install("ziglang==0.17.*", "nanobind", "cmake", "numpy", "array-api-compat")
    session.run("python", "tests/cross/other_systems.py", step, *session.posargs)


@nox.session
def workflows(session):
    """The workflows under actionlint, which must be installed."""
    session.run("actionlint", external=True)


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
    files = ["tests/engine/test_arguments.py", "tests/engine/test_replay.py", "tests/arrangements"]
    files += ["tests/backends/test_same_bits.py", "tests/backends/test_key_batches.py"]
    files += ["tests/backends/test_arrangements.py", "tests/engine/test_identity.py"]
    # Sanitizers change the use of memory, and have nothing to find on the generic path.
    chosen = "not memory and not temporaries and not generic and not strict"
    pytest(session, *files, "tests/distributions", "tests/special", "-k", chosen, env=env)


@nox.session(name="avx512-emulated")
def avx512_emulated(session):
    """The AVX-512 code's results, on an AVX2 processor. Needs libsimde-dev."""
    install_built_with(session, f"-O1 -include {ROOT / 'tests' / 'cross' / 'avx512_on_avx2.h'}")
    pytest(session, *OWN_TESTS)
    conform(session, session.name, "--backend", "cpu")


@nox.session
def aarch64(session):
    """The NEON build's bits. Needs g++-aarch64-linux-gnu and qemu-user."""
    install(session)
    session.run("pytest", "-q", "tests/cross")


@nox.session
def dieharder(session):
    """The raw stream under dieharder, which takes hours. Streams and tests may follow ``--``."""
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
    pytest(session, *OWN_TESTS)


@nox.session(python="3.14")
def newest(session):
    """The newest Python and NumPy, built with Clang."""
    env = {"CXX": os.getenv("CXX", "clang++"), **own_build_folder(session)}
    session.install(".[conformance]", *TEST_TOOLS, env=env)
    pytest(session, *OWN_TESTS)
    conform(session, "newest", "--backend", "cpu")


@nox.session
def benchmark(session):
    """Speed beside the peers. It rewrites the figures in docs/measured, so use a quiet machine."""
    peers = "jax", "numpyro", "numba", "mkl_random", "randompack"
    install(session, *peers, "pip", extras=["cuda13-kernels"])
    session.run_install("python", "-m", "pip", "install", "-q", TORCH)
    session.run("python", "benchmarks/run.py", "--write", *session.posargs)

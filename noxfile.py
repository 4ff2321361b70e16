"""Every check of the project. ``nox`` runs the basic ones, and ``nox --list`` shows all."""

import shutil
import sys
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv"
nox.options.sessions = ["lint", "numpy", "array-api-strict"]

ROOT = Path(__file__).parent
TEST_TOOLS = ["pytest-xdist", "ml_dtypes", "array-api-strict>=2.6", "matplotlib"]
BUILD_INPUTS = ["aapi_random", "conformance", "CMakeLists.txt", "pyproject.toml"]


def wheel(session):
    """The package's wheel, built again only if a source is newer."""
    folder = ROOT / ".nox" / f"wheel-{sys.implementation.cache_tag}"
    paths = [path for name in BUILD_INPUTS for path in (ROOT / name, *(ROOT / name).rglob("*"))]
    newest = max(path.stat().st_mtime for path in paths if "__pycache__" not in path.parts)
    if not any(built.stat().st_mtime > newest for built in folder.glob("*.whl")):
        shutil.rmtree(folder, ignore_errors=True)
        build(session, "--wheel", "--out-dir", folder)
    return next(folder.glob("*.whl"))


def build(session, *arguments, env=None):
    session.run_install(
        sys.executable, "-m", "uv", "build", "--quiet", *arguments, env=env, external=True
    )


def install(session, *packages, extras=()):
    session.install(
        f"{wheel(session)}[{','.join(['conformance', *extras])}]", *TEST_TOOLS, *packages
    )


def pytest(session, *arguments, env=None):
    session.run("pytest", "-q", "-n", "auto", *arguments, *session.posargs, env=env)


def conform(session, label, *arguments, env=None):
    """The conformance suite, from the installed wheel and in another folder."""
    reports = ROOT / ".nox" / "reports"
    reports.mkdir(exist_ok=True)
    with session.chdir(session.create_tmp()):
        command = "python", "-m", "aapi_random.conformance", "--report", reports / f"{label}.json"
        session.run(*command, *arguments, env=env)


def check_library(session, name, *arguments, env=None):
    """A library's own folder of tests, and its examples in the manual."""
    pytest(session, f"tests/on_{name}", *arguments, env=env)
    session.run("pytest", "-q", "tests/manual", env={**(env or {}), "MANUAL_LIBRARY": name})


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
    install(session, "pandas", "pip")
    pytest(session)
    conform(session, "numpy", "--backend", "cpu")


@nox.session(name="array-api-strict")
def array_api_strict(session):
    """The generic path, on a namespace that has the standard and nothing else."""
    install(session)
    for device in ("device1", "no_x64"):
        conform(
            session,
            f"strict-{device}",
            "--xp",
            "array_api_strict",
            "--device",
            device,
            "--backend",
            "generic",
        )

"""Runs Python, or the conformance suite, in a process that sees a folder's plugins."""

import os
import subprocess
import sys


def declare_backends(folder, entries):
    """Make the folder look like an install of a package with these entry points."""
    info = folder / "test_backends-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: test-backends\nVersion: 1\n")
    lines = [f"{name} = {target}" for name, target in entries.items()]
    (info / "entry_points.txt").write_text("\n".join(["[aapi_random.backends]", *lines]))


def run_python(folder, *arguments):
    paths = str(folder), os.getenv("PYTHONPATH")
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, paths))},
        capture_output=True,
        text=True,
        check=False,
    )


def run_suite(folder, *arguments):
    return run_python(folder, "-m", "aapi_random.conformance", *arguments)

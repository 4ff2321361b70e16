"""Runs Python code in a fresh interpreter."""

import os
import subprocess
import sys
from pathlib import Path


def run_python(code, **environment):
    """What the code prints. It can import ``support``, and must succeed."""
    tests = str(Path(__file__).parents[1])
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [tests, os.getenv("PYTHONPATH")]))
    done = subprocess.run(
        [sys.executable, "-P", "-c", code],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=90,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout

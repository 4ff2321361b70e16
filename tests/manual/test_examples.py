"""Runs the Python examples of the README and the manual, each page in order.

An example whose first line is ``# needs: NAME`` runs only when MANUAL_LIBRARY is that name.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LIBRARY = os.getenv("MANUAL_LIBRARY")


def examples(page):
    """The page's examples for this library, among those that need none."""
    found = re.findall(r"^```python\n(?:# needs: (\w+)\n)?(.*?)^```", page.read_text(), re.S | re.M)
    is_wanted = any((needs or None) == LIBRARY for needs, _ in found)
    return [code for needs, code in found if is_wanted and needs in ("", LIBRARY)]


PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if examples(page)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if "__main__" in (script := "\n".join(examples(page))):
        # Processes that it spawns must be able to import it.
        Path("page.py").write_text(script)
        subprocess.run([sys.executable, "page.py"], check=True)
        return
    namespace = {"__name__": "__main__"}
    for code in examples(page):
        exec(compile(code, str(page), "exec"), namespace)

"""Takes the native module's place in an install whose native code could not be built."""

from collections.abc import Callable
from pathlib import Path
from typing import Any


def obstacle() -> str:
    """What stopped the build. CMakeLists.txt leaves a note of those causes that it foresees."""
    note = Path(__file__).with_name("obstacle.txt")
    if note.exists():
        return note.read_text(encoding="utf-8", errors="replace")
    return "CMake or the compiler failed, as `pip install -v` shows"


def supported_targets() -> list[str]:
    return []


def entry(make_plan: Callable[..., Any], **_: Any) -> Callable[..., Any]:
    """An entry that plans each call anew, which costs little beside the generic path."""
    return lambda *arguments: make_plan(None, *arguments)(*arguments)


def Replay(plan: Any, **_: Any) -> Any:
    return plan

"""``python -m aapi_random.conformance``."""

import sys
from importlib.util import find_spec

if __name__ == "__main__":
    if missing := [name for name in ("pytest", "hypothesis", "scipy") if not find_spec(name)]:
        sys.exit(f"the suite needs {', '.join(missing)}: install aapi-random[conformance]")

    from ._command import main

    sys.exit(main(sys.argv[1:]))

"""Compiles and links the native code for other systems, with the wheel ziglang. Nothing is run.

    python tests/cross/other_systems.py [all] [compile]

The sources and flags are those of CMakeLists.txt. Python is a stub with the names that its headers
declare, so any other name that a system lacks fails the link. `compile` leaves out the link, for
which Zig first builds each system's C and C++ libraries, in minutes.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import sysconfig
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import nanobind

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build" / "other-systems"
HEADERS = Path(sysconfig.get_path("include"))
# Each of Zig's targets, with its instruction sets.
SYSTEMS = {
    "x86_64-windows-gnu": ["avx2"],
    "aarch64-macos.11.0": ["baseline"],
}
ALL_SYSTEMS = SYSTEMS | {
    "x86_64-windows-gnu": ["baseline", "avx2", "avx512"],
    "x86_64-macos.11.0": ["baseline", "avx2", "avx512"],
    "x86_64-linux-musl": ["baseline", "avx2", "avx512"],
}
# How Windows' pyconfig.h differs from a POSIX system's, as far as Python.h cares.
NOT_ON_WINDOWS = [r"HAVE_(PTHREAD|SYS_|UNISTD|ALLOCA)\w*", r"_POSIX\w+", "Py_ENABLE_SHARED"]
NOT_ON_WINDOWS += ["SIZEOF_LONG", "SIZEOF_WCHAR_T"]
ON_WINDOWS = ["MS_WINDOWS", "MS_WIN64", "NT_THREADS", "HAVE_DECLSPEC_DLL", "Py_ENABLE_SHARED"]
ON_WINDOWS += ["SIZEOF_LONG 4", "SIZEOF_WCHAR_T 2"]


def run(*command):
    if subprocess.run([str(word) for word in command], check=False, cwd=BUILD).returncode:
        sys.exit(f"failed: {shlex.join(map(str, command))}")


def zig(language, system, *arguments):
    run(sys.executable, "-m", "ziglang", language, "-target", system, *arguments)


def units(system):
    """For each of CMake's targets, its source files with their flags on this processor."""
    processor = system.partition("-")[0]
    folder = BUILD / system / "cmake"
    settings = {
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": processor,
        "CMAKE_UNITY_BUILD": "ON",
        "CMAKE_EXPORT_COMPILE_COMMANDS": "ON",
        "Python_EXECUTABLE": sys.executable,
        "nanobind_DIR": nanobind.cmake_dir(),
    }
    defines = (f"-D{name}={value}" for name, value in settings.items())
    run("cmake", "-S", ROOT, "-B", folder, "--log-level=ERROR", *defines)
    found = defaultdict(list)
    for unit in json.loads((folder / "compile_commands.json").read_text()):
        *flags, _, output, _, source = shlex.split(unit["command"].replace("-isystem ", "-I"))[1:]
        flags = [flag for flag in flags if not flag.startswith((f"-I{HEADERS}", "-O", "-mtls"))]
        found[re.search(r"([\w-]+)\.dir", output)[1]].append((source, flags))
    return found


def python_headers(system, folder):
    """This Python's headers, configured for the system. Gives the names that they declare."""
    config = (HEADERS / "pyconfig.h").read_text()
    if "windows" in system:
        config = re.sub(rf"#define ({'|'.join(NOT_ON_WINDOWS)})\b.*", "", config)
        config += "".join(f"#define {definition}\n" for definition in ON_WINDOWS)
    names = set()
    for header in HEADERS.rglob("*.h"):
        text = config if header.name == "pyconfig.h" else header.read_text()
        copy = folder / header.relative_to(HEADERS)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(text)
        names.update(re.findall(r"PyAPI_\w+\(.*?\)\s*(?:_Py_NO_RETURN\s+)?(_?Py\w+)", text))
    return sorted(names)


def link(system, stem, *inputs, language="c++"):
    suffix = ".dll" if "windows" in system else ".dylib" if "macos" in system else ".so"
    library = stem.with_suffix(suffix)
    zig(language, system, "-shared", "-s", "-Wl,-z,defs", *inputs, "-o", library)
    return library


def build(system, instruction_sets, links):
    folder, sources = BUILD / system, units(system)
    names = python_headers(system, folder / "python")
    modules = ["_native", *(f"_{name}" for name in instruction_sets)]
    # Forced inlining would take nine tenths of the time, and is the same on every system.
    plain = ["-O0", "-g0", "-fno-sanitize=undefined", "-Dalways_inline=unused"]
    objects = defaultdict(list)
    for target in ["nanobind-static"] * links + modules:
        for number, (source, flags) in enumerate(sources[target]):
            output = folder / f"{target}-{number}.o"
            zig("c++", system, f"-I{folder / 'python'}", *flags, *plain, "-c", source, "-o", output)
            objects[target].append(output)
        print(f"{system}: {target} compiles", flush=True)
    if not links:
        return

    stub = folder / "python.c"
    exported = "__declspec(dllexport)" if "windows" in system else ""
    stub.write_text("".join(f"{exported} char {name} = 1;\n" for name in names))
    python = link(system, stub, stub, language="cc")
    python = python.with_suffix(".lib") if "windows" in system else python
    for module in modules:
        link(system, folder / module, *objects[module], *objects["nanobind-static"], python)
        print(f"{system}: {module} links", flush=True)


if __name__ == "__main__":
    BUILD.mkdir(parents=True, exist_ok=True)
    systems = ALL_SYSTEMS if "all" in sys.argv else SYSTEMS
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(partial(build, links="compile" not in sys.argv), systems, systems.values()))

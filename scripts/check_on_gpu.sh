#!/bin/bash
# Builds the package, and runs the GPU tests, compute-sanitizer and the benchmark, with no network.
#
#     scripts/check_on_gpu.sh WHEELS [REPORTS]
#
# The machine's python3 needs NumPy, CuPy, cuda-bindings, the CUDA builds of torch and JAX, SciPy,
# mpmath, ml_dtypes, pytest, pytest-xdist, scikit-build-core and nanobind; the machine needs a C++
# compiler, CMake and compute-sanitizer. WHEELS is a folder with the wheels of whatever it lacks:
#
#     pip download --no-deps --dest WHEELS array-api-compat array-api-extra
#
# Every step runs even if an earlier one fails. Their time limits add up to less than ten minutes.
set -euo pipefail

wheels=$(realpath "${1:?usage: $0 WHEELS [REPORTS]}")
reports=$(realpath -m "${2:-gpu-reports}")
repository=$(realpath "$(dirname "$0")/..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$reports"
cd "$work"

export PYTHONPATH="$work/site:$repository/benchmarks" AAPI_RANDOM_CACHE_DIR="$work/kernels"
export CMAKE_BUILD_PARALLEL_LEVEL=$(nproc) XLA_PYTHON_CLIENT_PREALLOCATE=false

failed=()
step() {
    local name=$1 seconds=$2
    shift 2
    echo "== $name"
    timeout "$seconds" "$@" >"$reports/$name.log" 2>&1 || failed+=("$name")
    tail -n 40 "$reports/$name.log"
}

# The CPU's kernels are only the reference here, so one instruction set will do.
step build 150 python3 -m pip install --no-index --no-deps --no-build-isolation --target site \
    -Ccmake.define.AR_TARGETS=baseline -Ccmake.define.CMAKE_UNITY_BUILD=OFF \
    "$wheels"/*.whl "$repository"
step backends 20 python3 -c "import aapi_random as ar; print(ar.backend_info())"

pytest=(python3 -m pytest -q -p no:cacheprovider)
step tests 180 env AAPI_RANDOM_TEST_EVERY_DTYPE=1 "${pytest[@]}" -n 8 "$repository/tests/on_cupy"
step sanitizer 130 env AAPI_RANDOM_TEST_UNPOOLED=1 \
    compute-sanitizer --tool memcheck --report-api-errors no --error-exitcode 1 \
    "${pytest[@]}" "$repository/tests/on_cupy/test_sampling.py" -k "TestCuda and not out_of_memory"
step benchmark 100 python3 "$repository/benchmarks/run.py" devices --only cuda: --rounds 5

echo "failed: ${failed[*]:-nothing}"
[ ${#failed[@]} -eq 0 ]

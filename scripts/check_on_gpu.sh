#!/bin/bash
# Checks the CUDA backend on a GPU, with no network. Each step ends within ten minutes.
#
#     [WHEELS=folder] [REPORTS=folder] scripts/check_on_gpu.sh [STEP...]
#
# The steps are build, tests, conformance, sanitizer and benchmark, and the default is all. They
# share build/gpu, so after `build` each can run by itself. Their logs go to REPORTS (gpu-reports).
#
# The machine's python3 needs NumPy, CuPy, cuda-bindings, NVRTC, the CUDA builds of torch and JAX,
# SciPy, mpmath, ml_dtypes, matplotlib, hypothesis, pytest, pytest-xdist, scikit-build-core and
# nanobind; the machine needs a C++ compiler, CMake and compute-sanitizer. WHEELS holds the wheels
# of whatever it lacks, as from `pip download --no-deps --dest WHEELS array-api-compat`.
set -euo pipefail
shopt -s nullglob

STEPS=(build tests conformance sanitizer benchmark)
SECONDS_A_STEP=570

script=$(realpath "$0")
repository=$(dirname "$(dirname "$script")")
work=$repository/build/gpu
# pytest-benchmark, if it is installed, ends a run on several workers with an internal error.
pytest=(python3 -m pytest -q -p no:cacheprovider -p no:benchmark)

build() {
    rm -rf site
    AAPI_RANDOM_REQUIRE_KERNELS=1 CMAKE_BUILD_PARALLEL_LEVEL=$(nproc) python3 -m pip install \
        --no-index --no-deps --no-build-isolation --target site -Cbuild-dir="$work/objects" \
        ${WHEELS:+"$WHEELS"/*.whl} "$repository"
    python3 -c "import aapi_random as ar; print(found := ar.backend_info()); found.loaded['cuda']"
}

tests() {
    AAPI_RANDOM_TEST_EVERY_DTYPE=1 "${pytest[@]}" -n auto --maxprocesses 8 \
        "$repository/tests/on_cupy"
}

# Most of the time goes to building kernels, so the operations run side by side.
conformance() {
    python3 -c "import aapi_random as ar; print(*ar.operations())" |
        xargs -n 6 -P "$(nproc)" python3 -m aapi_random.conformance \
            --device cuda --backend cuda --operations
}

# The kernels have no shared memory and no barriers, which leaves nothing for the other tools.
sanitizer() {
    AAPI_RANDOM_TEST_UNPOOLED=1 compute-sanitizer --tool memcheck --target-processes all \
        --report-api-errors no --error-exitcode 1 \
        "${pytest[@]}" -n auto --maxprocesses 8 "$repository/tests/on_cupy" \
        --ignore "$repository/tests/on_cupy/test_other_libraries.py" \
        -k "not out_of_memory and not Graphs and not two_to_the_32 and not example"
}

benchmark() {
    python3 "$repository/benchmarks/run.py" devices --only cuda:
}

# `timeout` runs a program and not a function, so the script calls itself for each step.
if [ "${1:-}" = --step ]; then
    cd "$work"
    export PYTHONPATH=$work/site${PYTHONPATH:+:$PYTHONPATH} AAPI_RANDOM_CACHE_DIR=$work/kernels
    export XLA_PYTHON_CLIENT_PREALLOCATE=false
    "$2"
    exit
fi

for step in "$@"; do
    [[ " ${STEPS[*]} " = *" $step "* ]] || { echo "the steps are: ${STEPS[*]}" >&2 && exit 2; }
done
[ $# -gt 0 ] || set -- "${STEPS[@]}"
[ -z "${WHEELS:-}" ] || WHEELS=$(realpath -e "$WHEELS")
reports=${REPORTS:-gpu-reports}
mkdir -p "$work" "$reports"

failed=()
for step in "$@"; do
    echo "== $step"
    timeout --kill-after 10 $SECONDS_A_STEP bash "$script" --step "$step" \
        >"$reports/$step.log" 2>&1 || failed+=("$step (status $?)")
    tail -n 40 "$reports/$step.log"
done
echo "failed: ${failed[*]:-nothing}"
[ ${#failed[@]} -eq 0 ]

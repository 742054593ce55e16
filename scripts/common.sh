# shellcheck shell=bash
# Sourced by the other scripts. Moves to the repository's root and says where the tools live.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

export MYHAUL_CACHE=${MYHAUL_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/myhaul}
export VENV=$MYHAUL_CACHE/venv

# The marks of the integration tests that CI runs besides those of scripts/test.
export SLOW_TESTS='(slow or versions) and not exhaustive and not packaging'
export PACKAGING_TESTS='packaging and not exhaustive'

# Debian keeps mariadbd outside an ordinary user's PATH.
export PATH=$PATH:/usr/sbin

step() {
    printf '\n== %(%T)T %s\n' -1 "$*" >&2
}

die() {
    printf '%s: %s\n' "$0" "$*" >&2
    exit 1
}

# build DIR [CMAKE_OPTION...]
build() {
    local dir=$1
    shift
    if [[ ${CI:-} == true ]]; then
        set -- -DMYHAUL_WERROR=ON "$@"
    fi
    cmake -S . -B "$dir" --log-level=WARNING "$@"
    cmake --build "$dir" --parallel "$(nproc)"
}

# unit_tests BUILD_DIR [CTEST_OPTION...]
unit_tests() {
    (cd "$1" && ctest --output-on-failure --no-tests=error --parallel "$(nproc)" "${@:2}")
}

# integration_tests BUILD_DIR [PYTEST_OPTION...]
integration_tests() {
    # One worker more than cores, since tests wait for locks and timeouts. Each runs four servers or more.
    MYHAUL=$1/myhaul "$VENV/bin/pytest" --quiet --numprocesses "$(($(nproc) + 1))" --maxprocesses 4 "${@:2}"
}

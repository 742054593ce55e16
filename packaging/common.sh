# shellcheck shell=bash
# Sourced by the scripts that build packages.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../scripts/common.sh"

umask 022
destination=$PWD/build/packages
version=$(sed -n 's/^project(myhaul VERSION \([0-9.]*\).*/\1/p' CMakeLists.txt)

# Copies what a build needs to $sources, within $scratch, so that it writes nothing in this tree or beside it.
stage_sources() {
    scratch=$(mktemp -d -t myhaul-package-XXXXXX)
    trap 'rm -rf "$scratch"' EXIT
    sources=$scratch/myhaul-$version
    mkdir "$sources"
    cp -r CMakeLists.txt LICENSE README.md cmake docker docs include packaging src tests "$sources"
}

deliver() {
    mkdir -p "$destination"
    cp "$@" "$destination"
    step "Built ${*##*/} in $destination"
}

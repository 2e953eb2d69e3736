# shellcheck shell=bash
# Sourced by CI's steps. $build is the clang step's build, and $scratch lasts until the step ends.
# shellcheck source=toolchain/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../toolchain/setup.sh"
cd "$root"
build=${SLUICE_BUILD_DIR:-$root/build/ci}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Open MPI refuses root, and more ranks than cores.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1

fail() {
  echo "$*" >&2
  exit 1
}

# Runs a command, and shows its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || fail "$output"$'\n'"Failed: $*"
}

# Installs the build $1, moves the install to $2, and points pkg-config and the loader there.
use_install() {
  install_packages pkgconf
  quietly cmake --install "$1" --prefix "$scratch/unmoved"
  mv "$scratch/unmoved" "$2"
  export PKG_CONFIG_PATH=$2/lib/pkgconfig LD_RUN_PATH=$2/lib
}

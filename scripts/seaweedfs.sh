#!/usr/bin/env bash
# Leaves SeaweedFS, the S3 server that the tests use, at DIR/weed. Written for bash 3.2, which macOS ships.
#
#   scripts/seaweedfs.sh DIR
set -euo pipefail

die() {
	printf 'seaweedfs: %s\n' "$1" >&2
	exit 1
}

has() { command -v "$1" >/dev/null 2>&1; }

[ $# = 1 ] && [ -n "$1" ] || die "usage: scripts/seaweedfs.sh DIR"
mkdir -p "$1"
dir=$(CDPATH='' cd "$1" && pwd)
if [ -x "$dir/weed" ]; then exit 0; fi

# use PROGRAM links it into place and ends the script, if it is there.
use() {
	if [ -x "$1" ]; then
		ln -sf "$(CDPATH='' cd "$(dirname "$1")" && pwd)/weed" "$dir/weed"
		exit 0
	fi
}

if has weed; then use "$(command -v weed)"; fi
if has micromamba; then
	echo "seaweedfs: installing it into $1 with micromamba" >&2
	micromamba create -y -q -p "$dir/env" -c conda-forge seaweedfs >&2 || true
	use "$dir/env/bin/weed"
fi
if has brew; then
	echo "seaweedfs: installing it with Homebrew" >&2
	brew install seaweedfs >&2 || true
	use "$(brew --prefix)/bin/weed"
fi
die "the S3 tests need SeaweedFS: put its weed program on PATH, or install micromamba or Homebrew, and run this again"

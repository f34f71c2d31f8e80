#!/usr/bin/env bash
# The steps of action.yml. Written for bash 3.2, which macOS ships.
#
#   scripts/action.sh find|build|run
set -euo pipefail

source_dir=$(cd "$(dirname "$0")/.." && pwd)

die() {
	printf 'warden: %s\n' "$1" >&2
	exit 2
}

output() { printf '%s=%s\n' "$1" "$2" >>"$GITHUB_OUTPUT"; }

# The project's own version comes before the machine's.
installed() {
	local dir=$PWD
	while [ -n "$dir" ] && [ ! -x "$dir/node_modules/.bin/warden" ]; do dir=${dir%/*}; done
	if [ -n "$dir" ]; then echo "$dir/node_modules/.bin/warden"; else command -v warden; fi
}

find_warden() {
	local warden
	output graph "${WARDEN_HOME:-$HOME/.warden}/affected"
	if [ -n "${INPUT_WARDEN:-}" ]; then
		warden=$(command -v -- "$INPUT_WARDEN") || die "the input warden names no program; give its path from working-directory"
	elif ! warden=$(installed); then
		warden=$RUNNER_TEMP/warden-action/warden
		output go "$(sed -n 's/^go \([0-9]*\.[0-9]*\).*/\1.x/p' "$source_dir/go.mod")"
		output source "$(cd "$source_dir" && find . \( -name .git -o -name node_modules -o -name examples \) -prune -o -type f -print |
			LC_ALL=C sort | tr '\n' '\0' | xargs -0 cat | git hash-object --stdin)"
	fi
	output warden "$warden"
}

run_warden() {
	local args=() line matrix
	if [ -n "${INPUT_PLATFORM:-}" ]; then args+=("--platform=$INPUT_PLATFORM"); fi
	if [ -n "${INPUT_BASE:-}" ]; then args+=("--base=$INPUT_BASE"); fi
	while IFS=$' \t\r' read -r line; do
		if [ -n "$line" ]; then args+=("$line"); fi
	done <<<"${INPUT_ARGS:-}"
	args+=(--)
	if [ -n "${INPUT_SUITE:-}" ]; then args+=("$INPUT_SUITE"); fi
	case $INPUT_COMMAND in
	# One stream keeps the order, which ::stop-commands:: relies on.
	e2e) exec "$INPUT_WARDEN" ci e2e "${args[@]}" 2>&1 ;;
	affected)
		matrix=$("$INPUT_WARDEN" ci affected --format github --explain "${args[@]}")
		output matrix "$matrix"
		if [ "$matrix" = '{"include":[]}' ]; then output any false; else output any true; fi
		;;
	*) die "the input command must be e2e or affected" ;;
	esac
}

case ${1:-} in
find) find_warden ;;
build) cd "$source_dir" && CGO_ENABLED=0 go build -buildvcs=false -o "$INPUT_WARDEN" ./cmd/warden ;;
run) run_warden ;;
*) die "usage: scripts/action.sh find|build|run" ;;
esac

#!/usr/bin/env bash
# Prints a folder for each commit in hack/releases.txt. The folder holds that commit's files, taken from the repository's
# history, and its programs in bin/. It is kept in the user's cache. A commit that the history lacks is skipped.
set -euo pipefail
cd "$(dirname "$0")/.."
source hack/cache.sh

for commit in $(grep -v '^#' hack/releases.txt); do
  version=${commit:0:7}
  if ! git cat-file -e "$commit^{commit}" 2>/dev/null; then
    echo "Skipping the release $version, since this checkout has no history that holds it. In a shallow clone, run: git fetch --unshallow" >&2
    continue
  fi
  dir=$cache/releases/$commit
  if [ ! -d "$dir" ]; then
    echo "Building the release $version into $dir" >&2
    mkdir -p "$cache/releases"
    work=$(mktemp -d "$dir.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    git archive "$commit" | tar -x -C "$work"
    GOWORK=off make -C "$work" build VERSION="$version" >&2
    # Another run may have finished first.
    [ -d "$dir" ] || mv "$work" "$dir"
  fi
  echo "$dir"
done

#!/usr/bin/env bash
# Runs the scenarios on kind, for `make e2e-kind`: on Docker with the published node image, or else as offline/ does.
# With BENCH=1 it runs the benchmarks in their place.
# Usage: run.sh [FLAG...]
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
. "$here/settings.sh"

dir=$checkout/bin/kind
mkdir -p "$dir"
if [ "${OCM:-}" = 1 ]; then
  if [ -n "${OCM_CHARTS:-}${OCM_IMAGE:-}" ]; then
    [ -f "${OCM_IMAGE:-}" ] || fail "OCM_IMAGE must name an archive of OCM's image: see docs/kind.md."
    for chart in cluster-manager klusterlet; do
      [ -f "${OCM_CHARTS:-}/$chart/Chart.yaml" ] || fail "OCM_CHARTS must name a folder that holds OCM's chart $chart: see docs/kind.md."
    done
  elif ! command -v clusteradm >/dev/null; then
    fail "OCM=1 needs clusteradm on the PATH, or else OCM_CHARTS and OCM_IMAGE: see docs/kind.md."
  fi
  ATOLL_E2E_RELEASES=$("$checkout/hack/releases.sh" | paste -sd: -)
  export ATOLL_E2E_RELEASES
  IFS=: read -ra releases <<<"$ATOLL_E2E_RELEASES"
  for release in "${releases[@]}"; do
    GOWORK=off make -C "$release" image VERSION="${release##*/}" IMAGE="$manual_repository:${release##*/}" IMAGE_PLATFORMS="linux/$(go env GOHOSTARCH)"
  done
  go test -C "$checkout" -tags=ocm -c -o "$dir/ocm.test" ./e2e/ocm
fi

# The offline suite has no network, so everything is fetched and compiled first.
"$checkout/hack/tool.sh" helm >/dev/null
"$checkout/bin/atoll-fleet" fetch kubectl >/dev/null
if [ "${BENCH:-}" = 1 ]; then
  [ "${OCM:-}" != 1 ] || fail "The benchmarks run without OCM: leave out OCM=1."
  go build -C "$checkout" -o "$dir/bench" ./e2e/bench
  suite=("$here/suite.sh" "$dir" "$@")
else
  go test -C "$checkout" -c -o "$dir/scenarios.test" ./e2e/scenarios
  chosen=$(grep ^Test "$here/scenarios.txt" | paste -sd'|' -)
  for name in ${chosen//|/ }; do
    grep -q "^func $name" "$checkout"/e2e/scenarios/*_test.go || fail "e2e/kind/scenarios.txt names $name, which is no scenario."
  done
  suite=("$here/suite.sh" "$dir" -test.v -test.timeout=60m -test.parallel=3 -test.run="^(TestAddOn|$chosen)" "$@")
fi

published=kindest/node:v$kubernetes_version
if [ "${OFFLINE:-}" != 1 ] && docker info >/dev/null 2>&1 && { docker image inspect "$published" >/dev/null 2>&1 || docker pull "$published"; }; then
  printf 'FROM busybox:1.37\nCMD %s\n' "$workload_command" | docker build --quiet --tag "$workload_image" -
  KIND_EXPERIMENTAL_PROVIDER=docker ATOLL_KIND_NODE_IMAGE=$published exec "${suite[@]}"
fi

[ "${OCM:-}" != 1 ] || [ -n "${OCM_IMAGE:-}" ] || fail "Without Docker and a container registry, OCM=1 needs OCM_CHARTS and OCM_IMAGE: see docs/kind.md."
[ "${KEEP:-}" != 1 ] || fail "KEEP=1 needs Docker and a container registry: without them the clusters end with the suite."
say "Using Podman and an assembled node image, in place of Docker and $published"
exec "$here/offline/run.sh" "${suite[@]}"

#!/usr/bin/env bash
# Creates the clusters, installs Atoll, runs the test binaries in FOLDER against them, and deletes them.
# Usage: suite.sh FOLDER [TEST_FLAG...]
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
. "$here/settings.sh"

dir=$1
if "$kind" get clusters 2>/dev/null | grep -xE 'atoll-(hub|member-[0-9]+)'; then
  fail "These kind clusters exist already. Delete them with: e2e/kind/clusters.sh delete $dir"
fi

finish() {
  if [ $? != 0 ]; then
    say "Saving the clusters' logs to $dir/logs"
    "$here/clusters.sh" logs "$dir"
  fi
  [ "${KEEP:-}" = 1 ] || "$here/clusters.sh" delete "$dir"
}
trap finish EXIT

rm -rf "$dir/logs"
"$here/clusters.sh" create "$dir"
export ATOLL_E2E_KUBECONFIGS=$dir ATOLL_E2E_DRIVER=kind ATOLL_E2E_SDK=1 ATOLL_E2E_IMAGE=$workload_image ATOLL_BINARY=$checkout/bin/atoll
if [ "${OCM:-}" = 1 ]; then
  export ATOLL_E2E_CLUSTER_SET=global
  "$here/ocm.sh" "$dir"
  say "Installing, upgrading and uninstalling by the manual"
  tools=$(dirname "$("$checkout/hack/tool.sh" helm)"):$(dirname "$("$checkout/bin/atoll-fleet" fetch kubectl)")
  (cd "$checkout/e2e/ocm" && PATH=$tools:$PATH "$dir/ocm.test" "${@:2}")
fi
"$here/install.sh" "$dir"
kubectl=$("$checkout/bin/atoll-fleet" fetch kubectl)
ATOLL_E2E_GATEWAY=http://$(hub_node):$(on hub "$kubectl" get service atoll-gateway --namespace atoll-system --output 'jsonpath={.spec.ports[0].nodePort}')
export ATOLL_E2E_GATEWAY
if [ "${BENCH:-}" = 1 ]; then
  say "Running the benchmarks"
  cd "$checkout"
  "$dir/bench" "${@:2}"
else
  say "Running the scenarios"
  cd "$checkout/e2e/scenarios"
  "$dir/scenarios.test" "${@:2}"
fi

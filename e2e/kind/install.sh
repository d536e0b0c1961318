#!/usr/bin/env bash
# Installs the hub from the chart, and the agents from `atoll join` or, with OCM=1, through Open Cluster Management.
# Usage: install.sh FOLDER
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
. "$here/settings.sh"

dir=$1
helm=$("$checkout/hack/tool.sh" helm)
kubectl=$("$checkout/bin/atoll-fleet" fetch kubectl)

install_chart() {
  say "Installing the chart"
  on hub "$helm" upgrade --install atoll "$checkout/deploy/chart" --namespace atoll-system --create-namespace --wait --timeout 10m \
    --set delivery.enabled=true --set gateway.enabled=true --set gateway.service.type=NodePort --set gateway.e2bDomain=sandboxes.example.net "$@"
}

if [ "${OCM:-}" = 1 ]; then
  install_chart --set ocm.enabled=true --set agent.gateway=true --set agent.nodeLeases=true --set-json 'agent.admitNamespaces=["*"]'
else
  install_chart
  for member in "${members[@]}"; do
    say "Joining $member"
    on hub "$checkout/bin/atoll" join "$member" --hub-server "$(hub_server)" --admit-namespaces '*' --gateway --delivery | on "$member" "$kubectl" apply --filename -
  done
fi

for member in "${members[@]}"; do
  on hub "$kubectl" wait "members.atoll.dev/$member" --for create --timeout 10m
  on hub "$kubectl" wait "members.atoll.dev/$member" --for condition=Connected --timeout 10m
done

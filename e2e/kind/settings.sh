# What the kind scripts share. Sourced, not run.
# shellcheck shell=bash disable=SC2034

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
kind=$("$checkout/hack/tool.sh" kind)

members=(member-1 member-2)

# The last release whose kubelet starts on cgroup v1 by default.
kubernetes_version=1.34.3

# What the scenarios' pods run: BusyBox, idle until it is told to stop.
workload_image=localhost/atoll-e2e:dev
workload_command='["/bin/sh","-c","trap exit TERM; sleep 2147483647 & wait"]'

# Where the manual's commands find the image.
manual_repository=registry.example.com/atoll

# on CLUSTER COMMAND... runs a command with that cluster's kubeconfig, which is in $dir.
# shellcheck disable=SC2154
on() { KUBECONFIG=$dir/$1.kubeconfig "${@:2}"; }

# The hub's address on the network that kind's clusters share, since a member whose nodes have failed has no DNS.
# shellcheck disable=SC2154
hub_node() { on hub "$kubectl" get nodes --output 'jsonpath={.items[0].status.addresses[?(@.type=="InternalIP")].address}'; }
hub_server() { echo "https://$(hub_node):6443"; }

say() { echo "==> $*" >&2; }

fail() {
  echo "$*" >&2
  exit 1
}

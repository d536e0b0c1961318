#!/usr/bin/env bash
# Sets up Open Cluster Management, from OCM_CHARTS and OCM_IMAGE or else with clusteradm, and gives the nodes the images
# that the manual's commands name.
# Usage: ocm.sh FOLDER
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
. "$here/settings.sh"

dir=$1
helm=$("$checkout/hack/tool.sh" helm)
kubectl=$("$checkout/bin/atoll-fleet" fetch kubectl)

load() {
  local cluster
  for cluster in hub "${members[@]}"; do "$kind" load image-archive --name "atoll-$cluster" "$1"; done
}

# name_image IMAGE NAME... gives an image further names on every node.
name_image() {
  local cluster node
  for cluster in hub "${members[@]}"; do
    for node in $("$kind" get nodes --name "atoll-$cluster"); do
      "$KIND_EXPERIMENTAL_PROVIDER" exec "$node" ctr --namespace k8s.io images tag "$@" >/dev/null
    done
  done
}

with_clusteradm() {
  on hub clusteradm init --wait
  local token member
  token=$(on hub clusteradm get token | sed -n 's/^token=//p')
  [ -n "$token" ] || fail "'clusteradm get token' printed no token."
  for member in "${members[@]}"; do
    on "$member" clusteradm join --cluster-name "$member" --hub-token "$token" --wait \
      --hub-apiserver "$(on hub "$kubectl" config view --minify --output 'jsonpath={.clusters[0].cluster.server}')" \
      --force-internal-endpoint-lookup
    on hub clusteradm accept --clusters "$member" --wait
  done
}

# chart CLUSTER CHART COMPONENTS FLAG... installs one of OCM's charts, with $image for each of the components.
chart() {
  local component flags=()
  for component in $3; do flags+=(--set "images.overrides.${component}Image=$image"); done
  # Helm would install the CRD too, but it does not wait until discovery lists it.
  on "$1" "$kubectl" apply --server-side --filename "$OCM_CHARTS/$2/crds"
  await "the CRD of OCM's chart $2" discovered "$1" operator.open-cluster-management.io
  on "$1" "$helm" install "$2" "$OCM_CHARTS/$2" --namespace open-cluster-management --create-namespace --skip-crds --set replicaCount=1 "${flags[@]}" "${@:4}"
}

write_bootstrap_kubeconfig() {
  local token
  token=$(on hub "$kubectl" create token agent-registration-bootstrap --namespace open-cluster-management --duration 24h)
  cp "$dir/hub.kubeconfig" "$dir/bootstrap.kubeconfig"
  on bootstrap "$kubectl" config delete-user kind-atoll-hub
  on bootstrap "$kubectl" config set-credentials kind-atoll-hub --token "$token"
  on bootstrap "$kubectl" config set-cluster kind-atoll-hub --server "$(hub_server)"
}

with_charts() {
  local image member requests
  image=$(tar -xOf "$OCM_IMAGE" manifest.json | sed -n 's/.*"RepoTags": *\["\([^"]*\)".*/\1/p')
  [ -n "$image" ] || fail "The image in $OCM_IMAGE has no name: save it by its name, with 'docker save' or 'podman save'."
  load "$OCM_IMAGE"
  chart hub cluster-manager 'registration work placement addOnManager operator' --set createBootstrapSA=true
  write_bootstrap_kubeconfig >/dev/null
  await "OCM's hub" found managedclusterset global
  for member in "${members[@]}"; do
    chart "$member" klusterlet 'registration work operator' --set "klusterlet.clusterName=$member" \
      --set-file "bootstrapHubKubeConfig=$dir/bootstrap.kubeconfig"
  done
  for member in "${members[@]}"; do
    requests=(certificatesigningrequests --selector "open-cluster-management.io/cluster-name=$member")
    await "the certificate request of $member" found "${requests[@]}"
    on hub "$kubectl" get "${requests[@]}" --output name | on hub xargs "$kubectl" certificate approve
    await "the ManagedCluster $member" found managedcluster "$member"
    on hub "$kubectl" patch managedcluster "$member" --type merge --patch '{"spec": {"hubAcceptsClient": true}}'
  done
  on hub "$kubectl" wait managedclusters --all --for condition=ManagedClusterConditionAvailable --timeout 10m
}

# Unlike `kubectl wait`, this also waits for a kind whose CRD does not exist yet.
found() { [ -n "$(on hub "$kubectl" get "$@" --output name 2>/dev/null)" ]; }

discovered() { [ -n "$(on "$1" "$kubectl" api-resources --api-group "$2" --output name 2>/dev/null)" ]; }

await() {
  local deadline=$((SECONDS + 600))
  until "${@:2}"; do
    [ $SECONDS -lt $deadline ] || fail "Waited ten minutes for $1."
    sleep 1
  done
}

say "Setting up Open Cluster Management"
if [ -n "${OCM_IMAGE:-}" ]; then with_charts; else with_clusteradm; fi

name_image localhost/atoll:dev "$manual_repository":{dev,v2}
name_image "$workload_image" docker.io/library/busybox:1.37
IFS=: read -ra releases <<<"$ATOLL_E2E_RELEASES"
for release in "${releases[@]}"; do load "$release/dist/atoll-image.tar"; done

#!/usr/bin/env bash
# Writes the deep-copy code, the CRDs, the RBAC and the field tables. The manifests go into the chart, since Helm reads
# nothing outside it, and the atoll program embeds them from there.
set -euo pipefail
cd "$(dirname "$0")/.."
gen=${CONTROLLER_GEN:-controller-gen}
out=deploy/chart/generated

"$gen" object crd paths=./apis/... output:crd:dir=$out/crds

# roles NAME PACKAGE writes the roles that one package declares, in a file for each role name. NAME is the default name.
roles() {
  "$gen" "rbac:roleName=$1" "paths=./$2" output:rbac:stdout | awk -v dir=$out/rbac '
    function flush() { if (name != "") printf "%s", doc > (dir "/" name ".yaml"); doc = name = "" }
    /^---$/ { flush() }
    /^  name: / { name = $2 }
    { doc = doc $0 "\n" }
    END { flush() }'
}
mkdir -p $out/rbac
roles atoll-hub hub
roles atoll-agent spoke
roles atoll-hub-ocm hub/ocm
roles atoll-gateway hub/gateway

go run ./hack/fieldtables docs/pool.md docs/claim.md docs/member.md

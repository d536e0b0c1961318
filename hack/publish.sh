#!/usr/bin/env bash
# Builds a version's image, chart and archives into dist/, and pushes the first two to a registry that skopeo and Helm are
# logged in to: as REGISTRY/atoll and REGISTRY/charts/atoll. The chart installs that image.
# Usage: publish.sh REGISTRY VERSION
set -euo pipefail
cd "$(dirname "$0")/.."

fail() { echo "hack/publish.sh: $*" >&2 && exit 2; }

registry=${1:-} version=${2:-}
[[ $registry =~ ^[a-z0-9][a-z0-9.:-]*(/[a-z0-9._-]+)*$ ]] || fail "'$registry' is not a registry and path in lower case, such as registry.example.com/team"
[[ $version =~ ^v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]] || fail "'$version' is not a version such as v1.2.3 or v1.2.3-rc.1"
command -v skopeo >/dev/null || fail "skopeo is not on the PATH: install it"
helm=$(hack/tool.sh helm)
chart=$(mktemp -d)
trap 'rm -rf "$chart"' EXIT

make image dist VERSION="$version" IMAGE="$registry/atoll:$version"
cp -R deploy/chart/. "$chart"
sed -e "s|^  repository: .*|  repository: $registry/atoll|" -e "s|^  tag: .*|  tag: $version|" deploy/chart/values.yaml >"$chart/values.yaml"
"$helm" package "$chart" --version "${version#v}" --app-version "$version" --destination dist

skopeo copy --all oci-archive:dist/atoll-image.tar "docker://$registry/atoll:$version"
"$helm" push "dist/atoll-${version#v}.tgz" "oci://$registry/charts"

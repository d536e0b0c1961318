#!/usr/bin/env bash
# Prints the path of a pinned development tool, after installing it into the user's cache if it is not there.
# A ready-made package is preferred; Go builds the tool where there is none.
set -euo pipefail

name=${1:?usage: hack/tool.sh NAME}
conda='' debian=''
case $name in
  actionlint) version=1.7.12 package=github.com/rhysd/actionlint/cmd/actionlint conda=actionlint ;;
  controller-gen) version=0.21.0 package=sigs.k8s.io/controller-tools/cmd/controller-gen ;;
  golangci-lint) version=2.12.2 package=github.com/golangci/golangci-lint/v2/cmd/golangci-lint conda=golangci-lint ;;
  helm) version=4.2.0 package=helm.sh/helm/v4/cmd/helm conda=kubernetes-helm ;;
  kind) version=0.33.0 package=sigs.k8s.io/kind ;;
  # conda-forge's Prometheus has no promtool, and Debian's, of whatever version, saves a long build.
  promtool) version=0.314.0 package=github.com/prometheus/prometheus/cmd/promtool debian='promtool prometheus' ;;
  *) echo "hack/tool.sh: no tool is called '$name'" >&2; exit 2 ;;
esac

source "$(dirname "$0")/cache.sh"
mkdir -p "$cache/tools"
dir=$cache/tools/$name-$version

from_conda() {
  [ -n "$conda" ] && command -v micromamba >/dev/null &&
    micromamba create --yes --quiet --prefix "$PWD/env" --override-channels --channel conda-forge "$conda=$version" &&
    cp "env/bin/$name" .
}

from_debian() {
  command -v apt-get >/dev/null || return
  for deb in $debian; do
    apt-get -qq download "$deb" 2>/dev/null && dpkg-deb --extract "$deb"_*.deb deb && cp "deb/usr/bin/$name" . && return
  done
  return 1
}

# A module of its own, since `go install` refuses tools whose go.mod has replace or exclude lines.
from_go() {
  export GOWORK=off CGO_ENABLED=0 GOOS='' GOARCH=''
  echo "Building $name from source, once; this can take many minutes"
  go mod init tool 2>/dev/null
  go get "$package@v$version" 2>get.log || { cat get.log; return 1; }
  go build -trimpath -buildvcs=false -o "$name" "$package"
}

if [ ! -x "$dir/$name" ]; then
  echo "Installing $name into $dir" >&2
  work=$(mktemp -d "$dir.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  (cd "$work" && { from_conda || from_debian || from_go; }) >&2
  mkdir -p "$dir"
  mv -f "$work/$name" "$dir/$name"
fi
echo "$dir/$name"

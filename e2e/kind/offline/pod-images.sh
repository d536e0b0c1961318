#!/usr/bin/env bash
# Makes the images that kubeadm and the scenarios run, and imports them into a node's containerd.
# Usage: pod-images.sh NODE_ROOT PROGRAMS_FOLDER
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
. "$here/../settings.sh"

root=$1 programs=$2
work=$(mktemp -d "$root.XXXXXX")
trap 'rm -rf "$work"' EXIT

# with_libraries LAYER FILE... copies files of the node, and the libraries that they load, into a layer.
with_libraries() {
  local layer=$1 file
  shift
  for file in "$@" $(chroot "$root" ldd "$@" | grep -o '[[:space:]]/[^ ]*' | sort -u); do
    mkdir -p "$work/$layer$(dirname "$file")"
    chroot "$root" cat "$file" >"$work/$layer$file"
    chmod 755 "$work/$layer$file"
  done
}

# image NAME CONFIG LAYER... writes an image archive. CONFIG holds members of the image's JSON configuration.
image() {
  local name=$1 config=$2 dir layer digests=() files=()
  shift 2
  dir=$(mktemp -d "$work/image.XXXXXX")
  for layer in "$@"; do
    tar -C "$work/$layer" --sort=name --mtime=@0 -cf "$dir/$layer.tar" .
    digests+=("\"sha256:$(sha256sum <"$dir/$layer.tar" | cut -d' ' -f1)\"")
    files+=("\"$layer.tar\"")
  done
  local IFS=,
  printf '{"os":"linux","architecture":"%s","config":{%s},"rootfs":{"type":"layers","diff_ids":[%s]}}' \
    "$(go env GOHOSTARCH)" "$config" "${digests[*]}" >"$dir/config.json"
  printf '[{"Config":"config.json","RepoTags":["%s"],"Layers":[%s]}]' "$name" "${files[*]}" >"$dir/manifest.json"
  (cd "$dir" && tar -cf "$root/kind/images/${dir##*/}.tar" -- *)
}

# conda-forge's programs need the dynamic loader and the C library, which any dynamic program brings along.
mkdir -p "$work"/base/{bin,tmp}
chmod 1777 "$work/base/tmp"
with_libraries base /usr/bin/true
libraries=$(cd "$root" && dirname /usr/lib/*/libc.so.6)
with_libraries base "$libraries"/lib{pthread.so.0,dl.so.2,resolv.so.2}
cp "$root/bin/busybox" "$work/base/bin/"
for applet in $(chroot "$root" busybox --list); do
  [ "$applet" = busybox ] || ln -s busybox "$work/base/bin/$applet"
done

# Debian builds BusyBox without the applet script, which a sandbox's terminal needs.
with_libraries base /usr/bin/script
ln -s /usr/bin/script "$work/base/bin/script"

mapfile -t extensions < <(chroot "$root" find "$libraries/xtables" -name '*.so')
with_libraries kube-proxy /usr/sbin/xtables-nft-multi "${extensions[@]}"
for tool in ip{,6}tables{,-save,-restore}; do
  ln -s xtables-nft-multi "$work/kube-proxy/usr/sbin/$tool"
done

for name in $("$programs/kubeadm" config images list --kubernetes-version "$kubernetes_version"); do
  program=${name##*/}
  program=${program%:*}
  if [ "$program" = pause ]; then
    image "$name" '"Entrypoint":["/bin/sleep","2147483647"]' base
    sed -i "s|sandbox_image = .*|sandbox_image = \"$name\"|" "$root/etc/containerd/config.toml"
    continue
  fi
  install -D "$programs/$program" "$work/$program/usr/local/bin/$program"
  case $program in
    coredns)
      cp "$here/Corefile" "$work/coredns/"
      config='"Entrypoint":["/bin/sh","-c","exec /usr/local/bin/coredns -conf /Corefile","--"]'
      ;;
    etcd) config='"Env":["PATH=/usr/local/bin","ETCD_UNSAFE_NO_FSYNC=true"]' ;;
    *) config='"Env":["PATH=/usr/local/bin:/usr/sbin:/bin"]' ;;
  esac
  image "$name" "$config" base "$program"
done
image "$workload_image" "\"Env\":[\"PATH=/bin\"],\"Cmd\":$workload_command" base

# containerd ends with the namespaces.
# shellcheck disable=SC2016
unshare --mount --net --pid --fork --kill-child chroot "$root" bash -euc '
  mount -t proc proc /proc
  mount -t tmpfs tmpfs /run
  containerd >/run/containerd.log 2>&1 &
  until [ -S /run/containerd/containerd.sock ]; do
    kill -0 $! || { cat /run/containerd.log; exit 1; }
    sleep 0.2
  done
  for archive in /kind/images/*.tar; do ctr --namespace k8s.io images import --no-unpack "$archive"; done
  kill $! && wait'
rm -r "$root/kind/images"

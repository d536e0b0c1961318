# What the scripts that take much input share. containerd reports no exit code for one that leaves its input unread.
trap 'cat >/dev/null' EXIT

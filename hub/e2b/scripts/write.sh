# Writes the input to a file, and prints its path. The input ends with a mark, and the file stays as it was without that.
locate "$1"
mark=$2
case $1 in '' | */) fail $invalid "the path '$1' names no file" ;; esac
[ ! -d "$path" ] || fail $invalid "$path is a folder"
need cat tail wc truncate mv rm
part=${path%/*}/.atoll-$mark
[ -d "${part%/*}/" ] || mkdir -p "${part%/*}" || exit
trap '[ ! -e "$part" ] || rm -f "$part"; cat >/dev/null' EXIT
cat >"$part" || exit
[ "$(tail -c ${#mark} "$part")" = "$mark" ] || fail 1 "the upload was cut"
truncate -s $(($(wc -c <"$part") - ${#mark})) "$part" || exit
# A file that exists keeps its mode and its links.
if [ -e "$path" ] || [ -L "$path" ]; then cat "$part" >"$path"; else mv "$part" "$path"; fi || exit
printf %s "$path"

# Does something to a path, and prints the entries that it concerns. Each field is followed by a mark.
mark=$1 action=$2
locate "$3"
need find stat readlink

# Files that go meanwhile are left out.
show() {
  find "$@" -exec stat -c "%f %s %Y %U %G$mark%n$mark$mark" {} +
  find "$@" -type l -exec sh -c '
    for link; do
      kind=-
      if [ -d "$link" ]; then kind=d; elif [ -e "$link" ]; then kind=f; fi
      printf "link%s%s%s%s " "$0" "$link" "$0" $kind
      readlink "$link"
      printf %s "$0"
    done' "$mark" {} +
  exit 0
}

must_exist() { [ -e "$path" ] || [ -L "$path" ] || fail $missing "there is no file or folder $path"; }

case $action in
stat) must_exist ;;
list)
  must_exist
  [ -d "$path" ] || fail $invalid "$path is not a folder"
  [ -r "$path" ] && [ -x "$path" ] || fail 1 "$path: Permission denied"
  show "$path/" -mindepth 1 -maxdepth "$4"
  ;;
mkdir)
  [ ! -d "$path" ] || fail $taken "the folder $path exists"
  [ ! -e "$path" ] || fail $invalid "$path exists, and is not a folder"
  mkdir -p "$path" || exit
  ;;
move)
  must_exist
  source=$path
  locate "$4"
  path=${path%/}
  # mv would put the source inside a folder that is in the way.
  if [ -d "$path" ] && [ "$source" -ef "$path" ]; then
    show "$path" -maxdepth 0
  elif [ -L "$path" ]; then
    rm "$path" || exit
  elif [ -d "$path" ]; then
    [ -d "$source" ] && rmdir "$path" 2>/dev/null || fail $invalid "the folder $path is in the way"
  fi
  mkdir -p "${path%/*}/" && mv -f "$source" "$path" || exit
  ;;
remove) exec rm -rf "$path" ;;
esac
show "$path" -maxdepth 0

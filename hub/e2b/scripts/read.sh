# Prints a file.
locate "$1"
[ -e "$path" ] || fail $missing "there is no file $path"
[ ! -d "$path" ] || fail $invalid "$path is a folder"
exec cat "$path"

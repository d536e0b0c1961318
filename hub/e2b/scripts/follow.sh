# Follows the command with a PID from now on. The exit code is the command's.
must_find_command "$1"
exec 3<&0 4<"$dir/code"
subscribe
echo "$1 $kind"
relay
finish
read -r code <&4
exit "${code:-1}"

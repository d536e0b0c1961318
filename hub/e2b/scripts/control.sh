# Does something to the command with a PID.
must_find_command "$1"
case $2 in
signal) kill "-$3" "-$1" ;;
input)
  [ -f "$dir/keeper" ] || fail $unready "the command's input is closed: start it with the option stdin"
  exec 7<>"$dir/stdin" 8>"$dir/stdin" 7>&-
  cat >&8
  ;;
close)
  [ "$kind" = pipe ] || fail $invalid "a terminal's input cannot be closed: send it Ctrl-D"
  [ ! -f "$dir/keeper" ] || { read -r keeper <"$dir/keeper" && rm "$dir/keeper" && kill "$keeper"; }
  ;;
resize)
  [ "$kind" = pty ] || fail $invalid "the command has no terminal"
  while [ -d "$dir" ] && [ ! -s "$dir/tty" ]; do sleep 1; done
  read -r tty <"$dir/tty" && stty -F "$tty" rows "$3" cols "$4"
  ;;
esac

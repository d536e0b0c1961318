# Starts a command, and follows it. The exit code is the command's.
# Without a terminal, rows and columns are empty. The last three arguments are lists of quoted words.
rows=$1 columns=$2 info=$3 seconds=$4 stdin=$5 folder=$6 variables=$7 program=$8 arguments=$9
need mkdir mkfifo tee cat rm env setsid sleep ${rows:+script stty tty}
locate "$folder"
cd "$path" 2>/dev/null || fail $invalid "the working folder $path does not exist"
[ "$program" != " '/bin/bash'" ] || [ -x /bin/bash ] || program=/bin/sh
shared=
[ ! -f "$state/environment" ] || IFS= read -r shared <"$state/environment"
command="env -- $shared $variables $program $arguments"

make_state
dir=$state/run$$
[ ! -e "$dir" ] || rm -rf "$dir"
mkdir "$dir" && mkfifo "$dir/0.1" "$dir/0.2" "$dir/stdin" "$dir/timer" || exit
printf '%s\n' "$info" >"$dir/info"
: >"$dir/code"

kind=pipe
if [ "$rows" ]; then
  # Not every script passes the exit code on, so it is written down from inside the terminal.
  printf '%s\n' "nl='$nl'; unset ATOLL_TERMINAL; stty rows $rows cols $columns; tty >\"\${0%/*}/tty\"" "$command" 'echo $? >"${0%/*}/code"' >"$dir/terminal"
  kind=pty command="env \"ATOLL_TERMINAL=\$dir/terminal\" script -q -c 'exec sh \"\$ATOLL_TERMINAL\"' /dev/null"
fi
eval "set -- $command"

# The command's input stays open for as long as its keeper lives.
exec 3<&0 </dev/null
keeper= timer=
if [ "$stdin" ]; then
  exec 7<>"$dir/stdin"
  sleep 2147483647 >/dev/null 2>&1 &
  keeper=$!
  echo $keeper >"$dir/keeper"
  exec <"$dir/stdin" 7>&-
fi

# If the timer ends before the command has, it takes the command's process group along.
if [ "$seconds" ]; then
  exec 7<>"$dir/timer" 8<"$dir/timer"
  sleep "$seconds" >/dev/null 2>&1 &
  timer=$!
  exec 7>&-
  (
    exec >/dev/null 2>&1
    read -r _ <&8
    [ -s "$dir/code" ] || { read -r pid <"$dir/pid" && kill -KILL "-$pid"; }
  ) &
  exec 8<&-
fi

# The command stays in the foreground, or it would ignore SIGINT. Its pipes are kept open until its exit code is written.
exec 4<>"$dir/0.1" 5<>"$dir/0.2"
subscribe
relay
setsid sh -c 'echo $$ >"$2/pid"; printf "%s\n" "$1 $2" >"${2%/*}/$$"; echo $$ "$1"; shift 2; exec "$@" >&4 2>&5 4>&- 5>&-' sh $kind "$dir" "$@" 3>&-
code=$?
if [ -s "$dir/code" ]; then read -r code <"$dir/code"; else echo $code >"$dir/code"; fi
exec </dev/null 4>&- 5>&-
kill $keeper $timer
read -r pid <"$dir/pid"
finish
rm -rf "$dir" "$state/${pid:-none}"
exit "$code"

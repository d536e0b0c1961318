# What the scripts that follow a command share.
#
# A command writes to the pipes 0.1 and 0.2, and the pair at the end of the chain is drained. Each subscriber takes the
# place of those drains, with tees that feed it and a new pair. So output needs no disk and no polling, a command runs on
# while nobody listens, and a subscriber that comes or goes takes nothing from another.
#
# A writer opens its pipe for reading too, so that it neither waits for a reader nor dies without one. A reader opens its
# pipe while it holds it open for writing, so that it does not wait either, and sees the end once no writer is left.
# Descriptor 3 is this script's input. No helper may keep 4 or 5, which are the command's pipes where it is started.

# branch STREAM puts a tee on one of the last pair of pipes, and leaves this subscriber's own pipe open as descriptor 9.
branch() {
  from=$dir/$level.$1 next=$dir/$((level + 1)).$1
  exec 8<>"$from" 9<"$from" 8<>"$next" 7<>"$from.own"
  [ "$level" = 0 ] || { read -r drain <"$from.drain" && kill "$drain"; } 2>/dev/null
  tee "$from.own" <&9 >&8 2>/dev/null 4>&- 5>&- &
  exec 9<"$next"
  cat <&9 >/dev/null 2>&1 4>&- 5>&- 7>&- 8>&- &
  echo $! >"$next.drain"
  exec 9<"$from.own" 7>&- 8>&-
}

# subscribe has the command's output from now on come to the descriptors 6 and 9.
subscribe() {
  level=0
  until mkdir "$dir/$level" 2>/dev/null; do
    [ -d "$dir/$level" ] || fail $missing "the command has ended"
    level=$((level + 1))
    # The subscriber before this one may still be making its pipes.
    while [ -d "$dir" ] && [ ! -s "$dir/$level.2.drain" ]; do sleep 1; done
  done
  mkfifo "$dir/$((level + 1)).1" "$dir/$((level + 1)).2" "$dir/$level.1.own" "$dir/$level.2.own" || exit
  branch 1
  exec 6<&9
  branch 2
}

# relay passes that output on. Once this script's input ends, nobody listens, and the rest is dropped.
relay() {
  cat <&6 2>/dev/null 4>&- 5>&- &
  out=$!
  cat <&9 >&2 2>/dev/null 4>&- 5>&- &
  err=$!
  (
    exec >/dev/null 2>&1 4>&- 5>&-
    read -r _ <&3
    kill $out $err
    cat <&6 &
    cat <&9
    wait
  ) &
  watcher=$!
  # The shell would report each process that is killed. Descriptor 3 now keeps its stderr open.
  exec 3>&2 2>/dev/null 6<&- 9<&-
}

# finish returns once the output has ended and no helper is left, since the pod's first process may not reap orphans.
finish() {
  wait $out && wait $err && kill $watcher
  wait
}

# Prints a line for each command that runs: its PID, and what it was started with.
for file in "$state"/[0-9]*; do
  if find_command "${file##*/}" && { IFS= read -r info <"$dir/info"; } 2>/dev/null; then printf '%s %s\n' "${file##*/}" "$info"; fi
done

# Stores the variables that every command gets, as one line of quoted words.
make_state
printf '%s\n' "$1" >"$state/environment"

# What every script starts with. The scripts need a POSIX shell, and only tools that BusyBox has.
# The first line of the input holds the Claim's name, the account that was asked for, and then the script's arguments.
# A script keeps both of its outputs open to its end, since containerd closes its input along with either.
nl='
'
IFS= read -r line || exit 1
eval "set -- $line"
claim=$1 account=$2
shift 2

invalid=64 missing=66 unready=69 taken=73
fail() {
  printf '%s\n' "$2" >&2
  exit "$1"
}

need() {
  for tool; do command -v "$tool" >/dev/null || fail 127 "the image has no $tool"; done
}

# "user" is E2B's name for the default account.
case $account in
'' | user) ;;
*) [ "$account" = "$(id -un 2>/dev/null)" ] || fail $invalid "a sandbox has only its container's user, who is not $account: leave out the option user" ;;
esac

# locate PATH sets path to an absolute one, which no tool takes for an option.
locate() {
  case $1 in
  /*) path=$1 ;;
  '~' | '~/'*) path=$HOME${1#?} ;;
  *) path=$PWD/$1 ;;
  esac
}

# The state folder holds the sandbox's variables, a folder for each command, and a file named by each command's PID.
state=${TMPDIR:-/tmp}
[ -w "$state" ] || state=/dev/shm
state=$state/.atoll-$claim
make_state() { [ -d "$state" ] || mkdir -p -m 700 "$state" || exit; }

# find_command PID sets dir to a running command's folder, and kind to pipe or pty. It fails if there is none.
find_command() {
  { read -r kind dir <"$state/$1" && kill -0 "-$1"; } 2>/dev/null
}
must_find_command() { find_command "$1" || fail $missing "no command runs with the PID $1"; }

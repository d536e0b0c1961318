# Sourced by the scripts that keep things between runs. It sets cache to the absolute path of Atoll's cache.
case $(uname) in
  Darwin) user_cache=$HOME/Library/Caches ;;
  *) user_cache=${XDG_CACHE_HOME:-$HOME/.cache} ;;
esac
mkdir -p "${ATOLL_CACHE:=$user_cache/atoll}"
cache=$(cd "$ATOLL_CACHE" && pwd)

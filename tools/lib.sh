# shellcheck shell=bash
# Functions and variables that the scripts share. Source this file.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache_directory=${XDG_CACHE_HOME:-$HOME/.cache}/chsink
# shellcheck disable=SC2034
version=$(sed -n 's/^#define CHSINK_VERSION "\(.*\)"/\1/p' "$root/include/chsink.h")

log_message() { echo "chsink: $*" >&2; }

die() {
    log_message "$@"
    exit 1
}

# Prints the script's header comment and exits with status 2.
exit_with_usage() {
    sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" >&2
    exit 2
}

# get_cached_directory NAME COMMAND...: prints the path of the cache directory NAME. On first use,
# COMMAND populates it. An atomic rename publishes it, so interrupted and concurrent runs are safe.
get_cached_directory() {
    local target=$cache_directory/$1 temporary_directory
    shift
    if [[ ! -d $target ]]; then
        mkdir -p "$cache_directory"
        temporary_directory=$(mktemp -d "$cache_directory/partial.XXXXXX")
        # A background job keeps `set -e` even if the caller tests the exit status.
        (set -e && cd "$temporary_directory" && mkdir "${target##*/}" && cd "${target##*/}" && "$@") >&2 &
        if wait $!; then mv -n "$temporary_directory/${target##*/}" "$cache_directory/" 2>/dev/null || true; fi
        rm -rf "$temporary_directory"
        [[ -d $target ]] || die "failed to populate the cache directory $target"
    fi
    echo "$target"
}

# wait_until TIMEOUT_SECONDS DESCRIPTION COMMAND...: retries COMMAND until it succeeds.
wait_until() {
    local timeout_seconds=$1 deadline=$((SECONDS + $1)) description=$2
    shift 2
    until "$@"; do
        ((SECONDS < deadline)) || die "timed out after $timeout_seconds s waiting for $description"
        sleep 0.2
    done
}

# run_query SQL: runs SQL in $database on the server at CLICKHOUSE_URL.
run_query() { curl -sS --fail-with-body --data-binary "$1" "$CLICKHOUSE_URL/?database=${database:-default}"; }

# Creates a database for this script, and sets $database to its name.
use_new_database() {
    local name=chsink_$$_$RANDOM
    run_query "CREATE DATABASE $name"
    database=$name
}

run_maven() { MAVEN_OPTS="${MAVEN_OPTS:-} -Djansi.noreset=true" mvn --batch-mode --no-transfer-progress "$@"; }

# kill_processes PID...: kills child processes of this shell, and waits for them.
kill_processes() {
    kill -KILL "$@" || true
    wait "$@" || true
} 2>/dev/null

# assert_equal DESCRIPTION EXPECTED ACTUAL
assert_equal() {
    [[ $3 == "$2" ]] || die "$1: expected '$2', got '$3'"
    echo "ok: $1"
}

# get_module_name FLINK_VERSION: prints the Maven module for that Flink version.
get_module_name() { if [[ $1 == 1.* ]]; then echo chsink-flink-1.17; else echo chsink-flink-2.0; fi; }

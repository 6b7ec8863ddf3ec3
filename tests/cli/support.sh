# shellcheck shell=bash
# Sets up a private database and working directory for a test of the chsink command.
# shellcheck source=tools/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../tools/lib.sh"

binary=$1
export CLICKHOUSE_URL=${CLICKHOUSE_URL:-http://127.0.0.1:8123}
use_new_database
work_directory=$(mktemp -d)
cd "$work_directory" || exit
export XDG_STATE_HOME=$work_directory/state
trap 'run_query "DROP DATABASE $database SYNC"; rm -rf "$work_directory"' EXIT

fail() {
    echo "line ${BASH_LINENO[-2]}: $*" >&2
    exit 1
}

chsink() { "$binary" "$1" --database "$database" "${@:2}"; }

# assert_exit CODE TEXT COMMAND...: the command exits with CODE and prints TEXT.
assert_exit() {
    local code=0
    "${@:3}" >output 2>&1 || code=$?
    if [[ $code != "$1" ]] || ! grep -qF -- "$2" output; then
        fail "expected exit $1 and '$2', got exit $code: $(<output)"
    fi
}

# assert_query QUERY EXPECTED
assert_query() {
    local actual
    actual=$(run_query "$1")
    [[ $actual == "$2" ]] || fail "$1: expected '$2', got '$actual'"
}

# assert_rows_and_truncate TABLE ROWS: the table has exactly ROWS, in Values format.
assert_rows_and_truncate() {
    assert_query "SELECT * FROM $1 ORDER BY 1 FORMAT Values" "$2"
    run_query "TRUNCATE TABLE $1"
}

# Edits each journal as if the command had been killed before any insert was acknowledged.
mark_batches_in_doubt() { sed -i '/^done /d' "$XDG_STATE_HOME"/chsink/*.journal; }

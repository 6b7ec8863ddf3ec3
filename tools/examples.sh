# shellcheck shell=bash
# Helpers for the scripts that run examples. $work_directory is a temporary directory outside the checkout.
# shellcheck source=tools/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

work_directory=$(mktemp -d)
child_pids=()
cleanup() {
    ((${#child_pids[@]} == 0)) || kill_processes "${child_pids[@]}"
    [[ -z ${database:-} ]] || run_query "DROP DATABASE $database"
    rm -rf "$work_directory"
}
trap cleanup EXIT
export FLINK_LOG_DIR=$work_directory
# The examples read this variable, and the test server's default user has no password.
export CLICKHOUSE_PASSWORD=${CLICKHOUSE_PASSWORD-}

# build_example NAME [MAVEN_ARGUMENT...]: builds $work_directory/NAME.jar.
build_example() {
    rm -rf "${work_directory:?}/$1"
    mkdir "$work_directory/$1"
    cp -R "$root/examples/$1"/{pom.xml,src} "$work_directory/$1"
    run_maven --quiet --file "$work_directory/$1" package "${@:2}"
    mv "$work_directory/$1/target/$1.jar" "$work_directory"
}

# create_table NAME [FILE]: runs the example's FILE.sql, by default table.sql.
create_table() { run_query "$(<"$root/examples/$1/${2:-table}.sql")"; }

# exec_example NAME [ARGUMENT...]: execs a JVM that runs the job on Flink $flink_version, by default 2.2.0.
# $main_class replaces the jar's main class.
exec_example() {
    local flink_home
    flink_home=$("$root/tools/flink-dist" "${flink_version:-2.2.0}")
    exec "$flink_home/bin/flink" run --target local -Drest.bind-port=0 -Dio.tmp.dirs="$work_directory" \
        ${main_class:+--class "$main_class"} "$work_directory/$1.jar" "$CLICKHOUSE_URL" "$database" "${@:2}"
}

# is_query_result SQL EXPECTED: succeeds if SQL returns EXPECTED.
is_query_result() { [[ $(run_query "$1" 2>/dev/null) == "$2" ]]; }

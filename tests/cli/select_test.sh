#!/usr/bin/env bash
# Tests `chsink select`. The argument is the path of the command.
# shellcheck source=tests/cli/support.sh
source "$(dirname "$0")/support.sh"

run_query "CREATE TABLE t (n UInt64, s Nullable(String)) ENGINE = MergeTree ORDER BY n"
run_query "CREATE TABLE copy AS t"
run_query "INSERT INTO t VALUES (1, 'a,\"b'), (18446744073709551615, NULL)"

assert_exit 0 $'1\tit\\\'s' chsink select 'SELECT n, {p1:String} FROM t WHERE n = {p0:UInt8}' 1 "it's"
assert_exit 0 '{"n":1}' chsink select --format JSONEachRow 'SELECT toUInt8(1) AS n;'
assert_exit 0 '(1)' chsink select 'SELECT 1 FORMAT Values'

# A file loads back unchanged.
for file in rows.csv rows.tsv rows.jsonl rows.parquet; do
    chsink select 'SELECT * FROM t' --output "$file"
    assert_exit 0 'inserted' chsink insert --table copy "$file"
    assert_rows_and_truncate copy "(1,'a,\"b'),(18446744073709551615,NULL)"
done
[[ $(head -n 1 rows.csv) == '"n","s"' ]] || fail "rows.csv has no header"

# A failure after the first rows leaves the previous file, and no other.
late_failure="SELECT randomPrintableASCII(1000), throwIf(number = 4000, 'boom') FROM numbers(5000)
    SETTINGS max_block_size = 500"
mkdir results
echo previous >results/rows.csv
assert_exit 3 boom chsink select "$late_failure" --output results/rows.csv
[[ $(cat results/*) == previous ]] || fail "a failed query changed the directory: $(ls results)"
assert_exit 3 boom chsink select "$late_failure"

# A replaced file keeps its permissions, and a link its target.
chmod 600 results/rows.csv
ln -s results/rows.csv link.csv
chsink select 'SELECT 5 AS n' --output link.csv
[[ -L link.csv && $(stat -c %a results/rows.csv) == 600 && $(tail -n 1 link.csv) == 5 ]] ||
    fail "link.csv was not written in place"

assert_exit 2 'Pass a query' chsink select
assert_exit 2 '--format is required' chsink select 'SELECT 1' --output rows.unknown
assert_exit 2 'does not compress' chsink select 'SELECT 1' --output rows.csv.gz
assert_exit 3 'Unknown format' chsink select 'SELECT 1' --format Nonsense
assert_exit 5 'No such file' chsink select 'SELECT 1' --output missing/rows.csv
assert_exit 5 'No space left' chsink select 'SELECT * FROM numbers(100000)' --format CSV --output /dev/full

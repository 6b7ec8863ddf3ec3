#!/usr/bin/env bash
# Running a failed `chsink insert` again neither duplicates nor loses rows.
# shellcheck source=tests/cli/support.sh
source "$(dirname "$0")/support.sh"

# create_table WINDOW
create_table() {
    run_query "CREATE OR REPLACE TABLE t (n Int32, s String, CONSTRAINT positive CHECK n > 0) ENGINE = MergeTree
        ORDER BY n SETTINGS non_replicated_deduplication_window = $1"
}
load() { chsink insert --table t --set sink.buffer-flush.max-rows=100 "$@"; }
assert_row_counts() { assert_query "SELECT count(), uniqExact(n) FROM t FORMAT CSV" "$1"; }
seq 1000 | sed 's/$/,text/' >good.csv
sed '450s/.*/-450,text/' good.csv >bad.csv

# The deduplication window is smaller than the load. The bad line is corrected, deleted, or becomes two.
for correction in 's/^-450,text/450,corrected/:1000' '/^-/d:999' 's/^-450,/450,\n1001,/:1001'; do
    create_table 2
    cp bad.csv rows.csv
    assert_exit 1 "rows.csv:450:" load rows.csv
    assert_exit 1 "rows.csv:450:" load rows.csv
    sed -i "${correction%:*}" rows.csv
    assert_exit 0 "that an earlier, unfinished load stored" load rows.csv
    assert_row_counts "${correction#*:},${correction#*:}"
done
# A load after a successful one is deliberate, and so is a path that is given twice.
assert_exit 0 "2002 rows inserted" load rows.csv ./rows.csv
assert_row_counts 3003,1001

# All batches are equal, and each is in doubt, as after a crash.
create_table 100
(yes 7,equal || true) | head -n 500 >equal.csv
echo -7,equal >rows.csv
assert_exit 1 "500 rows inserted" load equal.csv rows.csv
mark_batches_in_doubt
echo 8,equal >rows.csv
assert_exit 0 "inserted" load equal.csv rows.csv
assert_row_counts 501,2
# The same token would drop the rows that go to another partition this time.
run_query "CREATE OR REPLACE TABLE t (n Int32, s String, p UInt8 MATERIALIZED rand() % 4,
    CONSTRAINT positive CHECK n > 0) ENGINE = MergeTree PARTITION BY p ORDER BY n
    SETTINGS non_replicated_deduplication_window = 1000"
echo -7,equal >rows.csv
assert_exit 1 "500 rows inserted" load equal.csv rows.csv
mark_batches_in_doubt
echo 8,equal >rows.csv
assert_exit 0 "a possible duplicate" load equal.csv rows.csv
assert_row_counts 1001,2

# Earlier files are not loaded again, and a file is recognized under another compression.
create_table 0
sed 's/^/1000/' good.csv >first.csv
cp bad.csv rows.csv
assert_exit 1 "rows.csv:450:" load first.csv rows.csv
gzip <good.csv >rows.csv
assert_exit 0 "first.csv: Skipped 1000" load first.csv rows.csv
assert_row_counts 2000,2000

# Rows that were removed after the failure do not count as stored.
run_failing_load() {
    create_table 100
    cp bad.csv rows.csv
    assert_exit 1 "rows.csv:450:" load rows.csv
    cp good.csv rows.csv
}
run_failing_load
run_query "TRUNCATE TABLE t"
assert_exit 0 "1000 rows inserted" load rows.csv
assert_row_counts 1000,1000
run_failing_load
run_query "DELETE FROM t WHERE n > 0"
run_query "INSERT INTO t VALUES (5000, 'another writer')"
assert_exit 2 "pass --resume" load rows.csv
assert_exit 0 "1000 rows inserted" load rows.csv --restart
assert_row_counts 1001,1001
run_failing_load
run_query "INSERT INTO t VALUES (5000, 'another writer')"
assert_exit 2 "pass --resume" load rows.csv
assert_exit 2 "pass --resume" load rows.csv
assert_exit 0 "Skipped" load rows.csv --resume
assert_row_counts 1001,1001

# TRUNCATE invalidates the journals of all files.
create_table 0
cp bad.csv rows.csv
assert_exit 1 "rows.csv:450:" load first.csv rows.csv
run_query "TRUNCATE TABLE t"
cp good.csv rows.csv
assert_exit 0 "2000 rows inserted" load first.csv rows.csv

# The journal of a load that is still running is not mistaken for that of a failed load.
create_table 0
mkfifo rest
load --format CSV good.csv rest 2>/dev/null &
loader=$!
exec 3>rest
assert_exit 0 "Another chsink is loading" load good.csv
exec 3>&-
wait $loader
assert_row_counts 2000,1000

# A stored row was edited. A file that differs from its start is a new one.
run_failing_load
sed -i '150s/text/edited/' rows.csv
assert_exit 1 "rows.csv:101: An earlier, unfinished load stored the 100 rows from here" load rows.csv
cp first.csv rows.csv
assert_exit 0 "1000 rows inserted" load rows.csv

# The last line had no line end, and has grown since.
create_table 100
printf '1,a' >rows.csv
echo -1,a >second.csv
assert_exit 1 "1 row inserted" load rows.csv second.csv
printf 'b\n' >>rows.csv
echo 2,a >second.csv
assert_exit 1 "some have changed since" load rows.csv second.csv
assert_exit 0 "2 rows inserted" load rows.csv second.csv --resume
assert_query "SELECT * FROM t ORDER BY ALL FORMAT Values" "(1,'a'),(1,'ab'),(2,'a')"

# Standard input is resumed only under an id. This load is killed while it waits for more.
create_table 100
mkfifo pipe
"$binary" insert --database "$database" --table t --format CSV --load-id monday \
    --set sink.buffer-flush.max-rows=100 <pipe 2>/dev/null &
loader=$!
exec 3>pipe
head -n 450 good.csv >&3
for _ in $(seq 600); do
    (($(run_query "SELECT count() FROM t") < 300)) || break
    sleep 0.05
done
kill -KILL $loader
wait $loader 2>/dev/null || true
exec 3>&-
assert_exit 0 "inserted" load --format CSV --load-id monday <good.csv
assert_row_counts 1000,1000
assert_exit 1 "standard input:450:" load --format CSV <bad.csv
assert_exit 0 "1000 rows inserted" load --format CSV <good.csv

# A line that exceeds a batch is one bad row, and is never held in memory.
create_table 0
write_long_text() { head -c "$1" /dev/zero | tr '\0' x; }
skip=(--set sink.on-error=skip)
small=(--set sink.buffer-flush.max-bytes=1kb)
{ echo 1,a && printf 2, && write_long_text 200000000 && printf '\n3,c\n'; } |
    assert_exit 0 "1 skipped" chsink insert --table t --format CSV "${skip[@]}"
assert_rows_and_truncate t "(1,'a'),(3,'c')"
long=$(write_long_text 1000000)
printf '2,"%s"",""x"\n3,c\n' "$long" >long.csv
printf '1\ta\n2\t%s\\\n4\tx\n3\tc' "$long" >long.tsv
printf '[{"n":2,"s":"%s\\"}"},{"n":3,"s":"c"}]' "$long" >long.json
printf '{"n":2,"s":"%s\n{"n":3,"s":"c"}\n' "$long" >truncated.jsonl
assert_exit 0 "4 skipped" chsink insert --table t long.{csv,tsv,json} truncated.jsonl "${skip[@]}" "${small[@]}"
assert_rows_and_truncate t "(1,'a'),(3,'c'),(3,'c'),(3,'c'),(3,'c')"
# An unterminated quote may contain any number of rows.
printf '2,"%s\n3,c\n' "$long" >open.csv
assert_exit 1 "open.csv:1: A record is longer" chsink insert --table t open.csv "${skip[@]}" "${small[@]}"
# A dead letter refers to the line, unless the input cannot be read again.
dead_letter=(--set sink.on-error=dead-letter --set sink.dead-letter.path=dead "${small[@]}")
assert_exit 0 "1 skipped" chsink insert --table t long.csv "${dead_letter[@]}"
grep -qF "long.csv:1 has 1000011 bytes" dead/* || fail "the dead letter lacks the line: $(cat dead/*)"
assert_exit 1 "the record is not in the dead letter" chsink replay dead
assert_exit 1 "A record is longer" chsink insert --table t --format CSV "${dead_letter[@]}" <long.csv

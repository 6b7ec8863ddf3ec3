#!/usr/bin/env bash
# Argument parsing, and the replay, check, options and sweep subcommands.
# shellcheck source=tests/cli/support.sh
source "$(dirname "$0")/support.sh"

# replay: dead letters from files and from the table are stored once the cause is fixed.
run_query "CREATE TABLE t (id UInt32, name String, CONSTRAINT small CHECK id < 10) ENGINE = MergeTree ORDER BY id"
printf 'name,id\na,1\n"é\n""b",20\n\xff,30\nc,oops\n' >rows.csv
assert_exit 0 "3 skipped or dead-lettered" chsink insert --table t rows.csv --encoding binary \
    --set sink.on-error=dead-letter --set sink.dead-letter.path=dead_letters \
    --set sink.dead-letter.table=dead_letters
assert_rows_and_truncate t "(1,'a')"
run_query "ALTER TABLE t DROP CONSTRAINT small"
expected_rows="(20,'C3A90A2262'),(30,'FF')"
assert_exit 1 "failed again are in again" chsink replay dead_letters dead_letters --set sink.dead-letter.path=again
assert_query "SELECT id, hex(name) FROM t ORDER BY id FORMAT Values" "$expected_rows"
[[ $(cat again/* | wc -l) -eq 1 ]] || fail "expected one dead letter: $(cat again/*)"
run_query "TRUNCATE TABLE t"
assert_exit 1 "2 rows inserted" chsink replay --from-table dead_letters --set sink.dead-letter.table=dead_letters
assert_query "SELECT id, hex(name) FROM t ORDER BY id FORMAT Values" "$expected_rows"
assert_query "SELECT count() FROM dead_letters" 4
assert_exit 0 "0 rows inserted" chsink replay --from-table dead_letters --table other

# More dead letters than one page holds, all with the same timestamp.
run_query "TRUNCATE TABLE t"
run_query "TRUNCATE TABLE dead_letters"
run_query "INSERT INTO dead_letters (id, time, database, table, format, record) SELECT toString(number),
     '2024-01-01 00:00:00.5', currentDatabase(), 't', 'CSV', toString(number) || ',x' FROM numbers(2500)"
assert_exit 0 "2500 rows inserted" chsink replay --from-table "$database.dead_letters"
assert_query "SELECT count(), uniqExact(id) FROM t FORMAT CSV" 2500,2500

# A typed row is checked again, where the server would store 300 as 44.
run_query "CREATE TABLE typed (n UInt8, d Decimal(38, 2), m Map(String, Array(Float64))) ENGINE = MergeTree ORDER BY tuple()"
record='{\"n\":300,\"d\":12345678901234567890.25,\"m\":{\"\\ud83d\\ude00\":[0.1,2]}}'
printf '{"version":1,"id":"a","database":"%s","table":"typed","format":"JSONEachRow","columns":"","record":"%s","error_code":0,"typed":true}\n' \
    "$database" "$record" >typed.jsonl
assert_exit 1 "failed again are in dead-letters-" chsink replay typed.jsonl
assert_query "SELECT count() FROM typed" 0
run_query "ALTER TABLE typed MODIFY COLUMN n UInt16"
assert_exit 0 "1 row inserted" chsink replay dead-letters-*
assert_rows_and_truncate typed "(300,12345678901234567890.25,{'😀':[0.1,2]})"

# A raw record that the sink rejected is replayed as a raw record, so its text is unchanged.
echo '{"id":1,"name":1.50}' >long.jsonl
run_query "TRUNCATE TABLE t"
assert_exit 0 "1 skipped" chsink insert --table t long.jsonl --set sink.record.max-bytes=9 \
    --set sink.on-error=dead-letter --set sink.dead-letter.path=long
assert_exit 0 "1 row inserted" chsink replay long
assert_rows_and_truncate t "(1,'1.50')"
assert_exit 1 "rows.csv:1: The line is not a dead letter" chsink replay rows.csv

# check
assert_exit 0 "non_replicated_deduplication_window" chsink check --table t
assert_exit 3 "ALTER TABLE" chsink check --table t --set sink.delivery-guarantee=exactly-once
run_query "ALTER TABLE t MODIFY SETTING non_replicated_deduplication_window = 10000"
assert_exit 0 "exactly-once  ok" chsink check --table t --set sink.delivery-guarantee=exactly-once
assert_exit 3 "table         failed" chsink check --table missing
CLICKHOUSE_PASSWORD=not-the-password assert_exit 3 "login         failed" chsink check --table t
! grep -q not-the-password output || fail "the password was printed"
echo secret >password
CLICKHOUSE_PASSWORD=overridden assert_exit 0 "Logged in as writer" chsink check --table t --user writer --set password-file=password
assert_exit 2 "Cannot use password-file '$PWD/missing'" chsink insert --table t --set "password-file=$PWD/missing" rows.csv

# options
assert_exit 0 "| \`sink.on-error\` |" "$binary" options --markdown
assert_exit 0 "default lz4" "$binary" options

# Argument parsing
assert_exit 0 "Usage:" "$binary" insert -h
assert_exit 0 "Usage:" "$binary" sweep --help
assert_exit 2 "no option --markdown." "$binary" insert --markdown
assert_exit 2 "no option --del." "$binary" sweep staging --older-than 7d --del
assert_exit 2 "no option --delete that takes a value" "$binary" sweep staging --delete=no
assert_exit 2 "no option --password." "$binary" check --password=secret
assert_exit 2 "no option -p." "$binary" check -psecret
assert_exit 2 "--table needs a value" "$binary" check --table
assert_exit 2 "KEY=VALUE" "$binary" check --set secret
assert_exit 2 "takes no files" "$binary" options extra
assert_exit 2 "--skip-lines must be a non-negative integer, but is '-1'" "$binary" insert --skip-lines -1
assert_exit 2 "--empty-rows must be skip or keep, but is 'drop'" "$binary" insert --empty-rows=drop
assert_exit 2 "not both" "$binary" insert --resume --restart
echo 2,b >./--help
POSIXLY_CORRECT=1 assert_exit 0 "2 rows inserted" \
    "$binary" insert - --database="$database" --table=t --format CSV -- --help <<<1,a
assert_rows_and_truncate t "(1,'a'),(2,'b')"

# sweep
orphan=staging/$(printf '%032d' 1) active=staging/$(printf '%032d' 2)
mkdir -p "$orphan" "$active" staging/{verified,versions}
touch -t 202001010000 "$orphan"/{1.batch,progress-0,notes.batch} "$active"/1.batch \
    staging/{verified,versions}/{1.batch,progress-2}
touch "$active"/progress-7
assert_exit 0 "$orphan/1.batch" "$binary" sweep staging --older-than 7d
[[ -e $orphan/1.batch ]] || fail "a listing deleted a batch"
assert_exit 0 "1 batch deleted" "$binary" sweep staging --older-than 7d --delete
[[ $(cd "$orphan" && echo *) == "notes.batch progress-0" ]] || fail "the wrong files are left"
assert_exit 0 "1 file deleted" "$binary" sweep staging --older-than 7d --include-progress --delete
rm "$orphan/notes.batch"
assert_exit 0 "0 files deleted" "$binary" sweep staging --older-than 7d --include-progress --delete
[[ ! -e $orphan ]] || fail "an empty directory is left"
[[ $(find staging -type f | wc -l) -eq 6 ]] || fail "expected 6 files: $(find staging -type f)"
assert_exit 2 "only local paths" "$binary" sweep s3://bucket/staging --older-than 7d
assert_exit 2 "--older-than" "$binary" sweep staging --older-than 7
assert_exit 5 "nowhere" "$binary" sweep nowhere --older-than 7d

#!/usr/bin/env bash
# chsink replay: dead-letter formats 1 and 2, and the replay journal.
fixtures=$(cd "$(dirname "$0")/dead-letters-0.1.0" && pwd)
# shellcheck source=tests/cli/support.sh
source "$(dirname "$0")/support.sh"

# Variant and Dynamic are experimental before 25.3.
run_query() {
    curl -sS --fail-with-body --data-binary "$1" \
        "$CLICKHOUSE_URL/?database=$database&allow_experimental_variant_type=1&allow_experimental_dynamic_type=1"
}

# Format 1: what 0.1.0 wrote from C and from Java, as files and as a table.
while read -r statement; do run_query "$statement"; done <"$fixtures/tables.sql"
rename_database() { LC_ALL=C sed "s/chsink_fixture/$database/g" "$@"; }
rename_database "$fixtures"/{c,java}/*.jsonl >format-1.jsonl
rename_database "$fixtures/table.tsv" |
    curl -sS --fail-with-body --data-binary @- \
        "$CLICKHOUSE_URL/?database=$database&query=INSERT+INTO+dead_letters+FORMAT+TSV"
for table in typed variants changes raw objects; do run_query "ALTER TABLE $table DROP CONSTRAINT small"; done
for table in typed changes objects; do run_query "ALTER TABLE $table MODIFY COLUMN n UInt16"; done

assert_format_1_rows() {
    local uuid=30313233-3435-3637-3839-616263646566
    assert_query "SELECT id, n, hex(s), f, d, toUnixTimestamp64Milli(t), o, m, p FROM typed ORDER BY id FORMAT Values" \
        "(1,300,'00FF',0.1,1844674407370955.1617,1736910000005,NULL,{true:[-0,nan]},('$uuid','::ffff:1.2.3.4')),\
(11,1,'74657374',1e-45,-1.5,-1,7,{false:[1e300]},('$uuid','::ffff:1.2.3.4'))"
    assert_query "SELECT id, v, variantType(v), y, dynamicType(y) FROM variants ORDER BY id FORMAT CSV" \
        $'11,"text","String",true,"Bool"\n12,5,"UInt64","text","String"'
    assert_query "SELECT id, n, s, version % 1000, is_deleted FROM changes ORDER BY id FORMAT Values" \
        "(1,300,'',499,1),(2,300,'old',500,0),(11,0,'',501,1)"
    assert_query "SELECT id, hex(s) FROM raw ORDER BY id FORMAT Values" "(11,'612CFF'),(12,'0080'),(13,'6A617661')"
    assert_query "SELECT id, n, s, hex(b) FROM objects FORMAT Values" "(1,300,'test','00FF')"
}
assert_exit 1 "11 rows inserted" chsink replay format-1.jsonl --set sink.dead-letter.path=rejected
assert_format_1_rows
for reason in "was a Date or a String" "type of this Dynamic value" "byte[] in Base64" \
    "half a surrogate pair" "the record was null"; do
    grep -qF "$reason" rejected/* || fail "no dead letter was rejected with '$reason': $(cat rejected/*)"
done
# Once the surrogates are corrected, only a row without bytes and without a row kind is exact.
sed 's/\\\\ud[8-e]..//' rejected/* >corrected.jsonl
assert_exit 1 "2 rows inserted" chsink replay corrected.jsonl --set sink.dead-letter.path=rejected-again
grep -qF "neither its row kind nor its version" rejected-again/* || fail "a delete became an insert"
assert_query "SELECT id, s FROM objects ORDER BY id FORMAT Values" "(1,'test'),(3,'a')"
assert_exit 0 "2 rows inserted" chsink replay rejected-again --table variants --allow-inexact

# The table of 0.1.0 has no replay_metadata column, and still accepts format 2.
for table in typed variants changes raw objects; do run_query "TRUNCATE TABLE $table"; done
assert_exit 1 "11 rows inserted" chsink replay --from-table dead_letters --set sink.dead-letter.path=rejected
assert_format_1_rows
run_query "TRUNCATE TABLE dead_letters"
run_query "CREATE TABLE t (id UInt8, s String, CONSTRAINT small CHECK id < 10) ENGINE = MergeTree ORDER BY id"
printf 's;id\na,b;11\nc;12\nd;oops\n' >rows.csv
for table in dead_letters new_dead_letters; do
    assert_exit 0 "3 skipped" chsink insert --table t rows.csv --set sink.on-error=dead-letter \
        --set sink.dead-letter.table=$table --set sink.dead-letter.path=files-$table
done
assert_query "SELECT DISTINCT JSONExtractString(replay_metadata, 'options', 'clickhouse.server.format_csv_delimiter'),
    error_message LIKE '%replay_metadata%' FROM new_dead_letters" $';\t0'
run_query "ALTER TABLE t DROP CONSTRAINT small"
run_query "SELECT * FROM new_dead_letters FORMAT JSONEachRow" >exported.jsonl
for source in --from-table={,new_}dead_letters exported.jsonl; do
    assert_exit 1 "2 rows inserted" chsink replay "$source" --set sink.dead-letter.path=again
    assert_rows_and_truncate t "(11,'a,b'),(12,'c')"
done

# A rerun sends only what is not stored, also from the copy of a dead letter that failed again.
assert_exit 1 "2 rows inserted" chsink replay files-dead_letters --set sink.dead-letter.path=copies
assert_exit 1 "Skipped 2 rows that an earlier replay stored" chsink replay files-dead_letters
sed 's/d;oops/d;30/' copies/* >corrected.jsonl
assert_exit 0 "1 row inserted" chsink replay files-dead_letters corrected.jsonl
run_query "INSERT INTO t VALUES (1, 'other')"
assert_exit 0 "0 rows inserted" chsink replay files-dead_letters copies corrected.jsonl
assert_exit 0 "1 row inserted" chsink replay corrected.jsonl --restart
assert_rows_and_truncate t "(1,'other'),(11,'a,b'),(12,'c'),(30,'d'),(30,'d')"

# Typed rows with two field lists form two batches. A rerun resends them if they are in doubt.
run_query "CREATE TABLE w (id UInt8, o Nullable(Int8) DEFAULT 7, CONSTRAINT small CHECK id < 5)
    ENGINE = MergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = 100"
write_typed() {
    printf '{"version":2,"id":"%s","database":"%s","table":"w","format":"JSONEachRow","columns":"","record":"%s","error_code":0,"typed":true,"replay_metadata":{"types":{}}}\n' \
        "$1" "$database" "${2//\"/\\\"}"
}
{
    write_typed a '{"id":1}'
    write_typed b '{"id":2,"o":null}'
    write_typed c '{"id":1}'
    write_typed d '{"id":4,"o":4}'
} >typed.jsonl
assert_exit 0 "4 rows inserted" chsink replay typed.jsonl
mark_batches_in_doubt
{
    write_typed e '{"id":5,"o":5}'
    write_typed f '{"id":3}'
    write_typed g '{"id":3,"o":3}'
} >more.jsonl
assert_exit 1 "failed again" chsink replay more.jsonl typed.jsonl
run_query "ALTER TABLE w DROP CONSTRAINT small"
assert_exit 0 "1 row inserted" chsink replay more.jsonl typed.jsonl
assert_query "SELECT * FROM w ORDER BY ALL FORMAT Values" "(1,7),(1,7),(2,NULL),(3,3),(3,7),(4,4),(5,5)"

# A dead letter that sets the url, or has a later format version, is rejected.
write_typed h '{"id":1}' | sed 's|"types":{}|"options":{"url":"http://127.0.0.1:8123"}|' >options.jsonl
assert_exit 1 "options.jsonl:1: A dead letter may not set the option url" chsink replay options.jsonl
write_typed h '{"id":1}' | sed 's/"version":2/"version":3/' >future.jsonl
assert_exit 1 '"version" must be 1 or 2' chsink replay future.jsonl

# A row that a replay skipped does not count as stored, and neither does a deleted row.
run_query "CREATE OR REPLACE TABLE t (id UInt8) ENGINE = MergeTree ORDER BY ()"
printf '300\n1\n' >wide.csv
assert_exit 0 "1 skipped" chsink insert --table t wide.csv --set sink.on-error=dead-letter --set sink.dead-letter.path=wide
assert_exit 0 "1 skipped" chsink replay wide --set sink.on-error=skip
run_query "ALTER TABLE t MODIFY COLUMN id UInt16"
assert_exit 0 "1 row inserted" chsink replay wide
run_query "DELETE FROM t WHERE 1"
assert_exit 0 "1 row inserted" chsink replay wide
assert_rows_and_truncate t "(300)"

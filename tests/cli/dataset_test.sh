#!/usr/bin/env bash
# chsink insert: directories, Hive-style paths, large Parquet files, row counts and --overwrite.
# shellcheck source=tests/cli/support.sh
source "$(dirname "$0")/support.sh"

# write_file PATH CONTENT: CONTENT has printf's escapes.
write_file() {
    mkdir -p "$(dirname "$1")"
    printf '%b' "$2" >"$1"
}

run_query "CREATE TABLE t (id UInt32, dt Date, city Nullable(String), name String) ENGINE = Memory"
directory='events/dt=2024-01-02/city=a%2F%22b%5C%27%09'
write_file "$directory/1.csv" 'name;id\r\nx;1\r\n\r\n'
write_file "$directory/2.tsv" '2\tx\n'
write_file "$directory/3.jsonl" '{"id":3,"name":"x"}\n'
write_file "$directory/4.tskv" 'id=4\tname=x\r\n'
id=4
for format in parquet orc arrow avro; do
    id=$((id + 1))
    run_query "SELECT toInt32($id) AS id, 'x' AS name FORMAT $format" >"$directory/$id.$format"
done
for ignored_name in _SUCCESS .1.csv.crc _temporary/0/1.csv .hidden/1.csv; do
    write_file "events/$ignored_name" 'not,a,row'
done
: >events/empty.parquet
assert_exit 0 "8 rows inserted" chsink insert --table t events
assert_query "SELECT sum(id), dt, hex(city), name FROM t GROUP BY ALL" $'36\t2024-01-02\t612F22625C2709\tx'
run_query "TRUNCATE TABLE t"

# A file's own field wins, and Hive's marker is NULL.
directory=own/run=1/dt=2024-01-02/city=__HIVE_DEFAULT_PARTITION__
write_file $directory/1.csv 'id,dt\n1,2024-05-05\n'
write_file $directory/2.csv '2,2024-05-05,\\N,\n'
write_file $directory/3.json '[{"name":"\\",\\"dt\\":","id":3},{"id":4,"dt":"2024-05-05"},{}]'
run_query "SELECT 5 AS id, toDate('2024-05-05') AS dt FORMAT Parquet" >$directory/5.parquet
assert_exit 0 "no column run" chsink insert --table t own/
assert_query "SELECT id, toMonth(dt), city FROM t ORDER BY id FORMAT Values" \
    "(0,1,NULL),(1,5,NULL),(2,5,NULL),(3,1,NULL),(4,5,NULL),(5,5,NULL)"
run_query "TRUNCATE TABLE t"

# A value that does not fit is an error, and a dead letter keeps the path's values.
write_file dt=2024-02-30/1.csv 'id\n1\n'
assert_exit 1 "1.csv:2:" chsink insert --table t dt=2024-02-30/1.csv
cp events/*/*/5.parquet dt=2024-02-30
assert_exit 2 "'2024-02-30' is not a valid Date" chsink insert --table t dt=2024-02-30/5.parquet
assert_exit 0 "1 row inserted" chsink insert --table t --ignore-path-values dt=2024-02-30/1.csv
assert_rows_and_truncate t "(1,'1970-01-01',NULL,'')"
write_file dt=2024-01-03/1.csv 'id\n-1\n'
run_query "SELECT -2 AS id FORMAT Parquet" >dt=2024-01-03/2.parquet
assert_exit 0 "2 skipped" chsink insert --table t dt=2024-01-03 --set sink.on-error=dead-letter \
    --set sink.dead-letter.path=rejected
run_query "ALTER TABLE t MODIFY COLUMN id Int64"
assert_exit 0 "2 rows inserted" chsink replay rejected
assert_rows_and_truncate t "(-2,'2024-01-03',NULL,''),(-1,'2024-01-03',NULL,'')"

mkdir -p nothing lake/_delta_log
assert_exit 2 "no file to load" chsink insert --table t nothing
assert_exit 2 "Delta Lake table" chsink insert --table t lake

# A Parquet file that is larger than a batch is sent in slices. Views do not affect the count.
large_query="SELECT toInt64(number) AS id, if(id % 3 > 0, NULL, toString(id % 7)) AS tag,
    range(id % 4) AS list, hex(sipHash128(id)) AS text FROM numbers(20000)"
digest="SELECT count(), sum(cityHash64(id, toString((tag, list)), text))"
run_query "$large_query SETTINGS output_format_parquet_row_group_size = 1000 FORMAT Parquet" >large.parquet
run_query "CREATE TABLE large (id Int64, tag Nullable(String), list Array(UInt8), text String,
    CONSTRAINT early CHECK id < 15000) ENGINE = MergeTree ORDER BY id"
run_query "CREATE MATERIALIZED VIEW view ENGINE = Memory AS SELECT id FROM large"
load_large_file() { chsink insert --table large large.parquet --set "sink.buffer-flush.max-bytes=$1"; }
assert_exit 1 "A row group needs a batch of" load_large_file 10kb
assert_exit 1 "large.parquet: slice" load_large_file 200kb
run_query "ALTER TABLE large DROP CONSTRAINT early"
assert_exit 0 "000 rows that an earlier" load_large_file 200kb
assert_query "$digest FROM large" "$(run_query "$digest FROM ($large_query)")"
assert_exit 0 "20000 rows inserted" load_large_file 200kb
run_query "$large_query LIMIT 0 FORMAT Parquet" >empty.parquet
assert_exit 0 "0 rows inserted" chsink insert --table large empty.parquet
run_query "$large_query LIMIT 5 FORMAT Arrow" >small.arrow
assert_exit 0 "1 document inserted" chsink insert --table large small.arrow
head -c 5000 large.parquet >corrupt.parquet
tail -c 20000 large.parquet >>corrupt.parquet
assert_exit 1 "corrupt.parquet" chsink insert --table large corrupt.parquet
assert_exit 3 "view reads it" chsink insert --table large --overwrite table large.parquet

# The path's columns become the partition key of a new table, and the scope of an overwrite.
write_file daily/dt=2024-01-01/1.csv 'v\n1\n'
write_file daily/dt=2024-01-02/1.csv 'v\n2\n'
for _ in 1 2; do
    assert_exit 0 "2 partitions replaced" chsink insert --table daily --create-table --overwrite partitions daily
done
write_file daily/dt=2024-01-02/1.csv 'v\n3\n'
assert_exit 0 "1 row inserted" chsink insert --table daily --overwrite partitions daily/dt=2024-01-02
write_file daily/dt=2024-01-02/2.csv 'v\nx\n'
assert_exit 1 "The table is unchanged" chsink insert --table daily --overwrite table daily
assert_query "SELECT * FROM daily ORDER BY v FORMAT Values" "(1,'2024-01-01'),(3,'2024-01-02')"
assert_exit 0 "1 dropped" chsink insert --table daily --overwrite partitions --partition dt=2024-01-01 \
    --format CSV </dev/null
assert_query "SELECT v FROM daily" 3
run_query "CREATE TABLE monthly (v Int64, dt Date) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY v"
assert_exit 3 "several values of dt" chsink insert --table monthly --overwrite partitions daily/dt=2024-01-01
run_query "CREATE TABLE undated (v Int64) ENGINE = MergeTree ORDER BY v AS SELECT 0"
assert_exit 3 "pass --partition" chsink insert --table undated --overwrite partitions daily/dt=2024-01-01
assert_query "SELECT v FROM undated" 0
assert_exit 0 "Overwrote" chsink insert --table undated --overwrite partitions --partition '' daily/dt=2024-01-01
assert_exit 2 "table or partitions" chsink insert --table daily --overwrite daily
assert_query "SHOW TABLES LIKE '_chsink%'" ""

#!/usr/bin/env bash
# chsink insert: formats, encodings, headers, compression and error reporting.
# shellcheck source=tests/cli/support.sh
source "$(dirname "$0")/support.sh"

run_query "CREATE TABLE t (id UInt32, name String, score Float64 DEFAULT 7) ENGINE = Memory"
run_query "CREATE TABLE words (a String, b String) ENGINE = Memory"
expected_rows="(1,'é',1.5),(2,'x\\ny',7)"

# assert_loads FILE CONTENT [OPTION...]: CONTENT, with printf's escapes, loads as expected_rows.
assert_loads() {
    printf '%b' "$2" >"$1"
    assert_exit 0 "2 rows inserted" chsink insert --table t "$1" "${@:3}"
    assert_rows_and_truncate t "$expected_rows"
}

# assert_rejects FILE CONTENT MESSAGE [OPTION...]
assert_rejects() {
    printf '%b' "$2" >"$1"
    assert_exit 1 "$3" chsink insert --table t "$1" "${@:4}"
    run_query "TRUNCATE TABLE t"
}

assert_loads plain.csv '1,é,1.5\n2,"x\ny",\n'
assert_loads saved.CSV '\xef\xbb\xbf\r\n"ID",Name,score\r\n1,é,1.5\r\n\r\n2,"x\ny",7'
assert_loads reordered.csv 'score,id,name\n1.5,1,é\n,2,"x\ny"\n'
assert_loads titled.csv 'Report\n\nid;name;score\n1;é;1.5\n;;\n2;"x\ny";7\n' \
    --skip-lines 1 --delimiter ';' --empty-rows skip
assert_loads semicolons.csv 'name;id;score\né;1;1.5\n"x\ny";2;7\n'
assert_loads tabs.csv 'id\tname\tscore\n1\té\t1.5\n2\t"x\ny"\t\n'
assert_loads latin.csv '1,\xe9,1.5\n2,"x\ny",\n' --encoding ISO-8859-1
assert_loads windows.tsv 'id\tname\tscore\r\n1\té\t1.5\r\n2\tx\\ny\t7\r\n'
assert_loads lines.jsonl '{"id":1,"name":"\\u00e9","score":1.5}\r\n\r\n{"name":"x\\ny","id":2}'
assert_loads array.json ' [\n {\n  "id": 1, "name": "é", "score": 1.5\n },\n {"id":2,"name":"x\\ny"}\n]\n'
assert_loads pairs.tskv 'id=1\tscore=1.5\tname=é\r\nid=2\tname=x\\ny\r\n'

assert_rejects value.csv 'id,name,score\n1,"a\nb",1\n\n2,b,oops\n3,c,1\n' "value.csv:5: "
assert_rejects quote.csv '1,a,1\n2,"b,1\n3,c,1\n' "quote.csv:2: "
assert_rejects semicolons.csv '1;a;1\n' "--delimiter ';'"
assert_rejects title.csv 'Report,,\nid,name,score\n1,a,1\n' "title.csv:2: Other lines precede this header"
assert_rejects unknown.csv 'id,name,rating\n1,a,1\n' 'unknown.csv:1: The header has "rating"'
assert_rejects no-header.csv '1,a,1\n' "no-header.csv:1: The header has" --format CSVWithNames
assert_rejects commas.csv '1,a,1\n,,\n' "commas.csv:2: "
assert_rejects single.csv 'id\n1\n\n2\n' "single.csv:3: "
assert_rejects latin.csv '1,a,1\n2,\xe9,1\n' "latin.csv:2: "
assert_rejects utf16-bom.csv '\xff\xfe1\0,\0' "--encoding UTF-16"
assert_rejects mac.csv '1,a,1\r2,b,1\r' "lone CR"
assert_rejects truncated.jsonl '{"id":1}\n{"id":2,"name":"a\n{"id":3}\n' "truncated.jsonl:2: "
assert_rejects open.json '[{"id":1},\n' "before the ]"
assert_rejects long.csv "1,\"$(printf '%02000d' 0)" "long.csv:1: " --set sink.buffer-flush.max-bytes=1kb

# Only the first line can be a header where names could be data, and each file has its own.
printf 'b,a\n2,1\nb,a\n' >first.csv
printf '3,4\n' >second.csv
assert_exit 0 "3 rows inserted" chsink insert --table words first.csv second.csv
assert_rows_and_truncate words "('1','2'),('3','4'),('a','b')"

printf 'a,town\n1,2\n' >renamed.csv
assert_exit 1 'The header has "town"' chsink insert --table words renamed.csv
printf ' B ,_A\n2,1\n' >spelled.csv
assert_exit 0 "1 row inserted" chsink insert --table words spelled.csv
assert_rows_and_truncate words "('1','2')"

# A header that matches few columns is not stored as a row.
run_query "CREATE TABLE people (first String, last String, city String) ENGINE = Memory"
printf 'fname,lname,city\nAda,King,London\n' >people.csv
assert_exit 1 'people.csv:1: The line looks like a header' chsink insert --table people people.csv
assert_exit 0 "1 row inserted" chsink insert --table people people.csv --skip-lines 1
assert_rows_and_truncate people "('Ada','King','London')"
assert_exit 0 "2 rows inserted" chsink insert --table people people.csv --set sink.columns=first,last,city
run_query "TRUNCATE TABLE people"

# sink.ignore-unknown-columns ignores a header's unmatched fields, but never treats data as a header.
ignore=(--set sink.ignore-unknown-columns=true)
assert_loads wider.csv 'id,rating,Name,score\n1,"a,b",é,1.5\n2,,"x\ny",\n' "${ignore[@]}"
assert_loads pandas.csv ',id,name,score\n0,1,é,1.5\n1,2,"x\ny",7\n' "${ignore[@]}"
assert_loads pandas.tsv '\tname\tid\tscore\n0\té\t1\t1.5\n1\tx\\ny\t2\t7\n' "${ignore[@]}"
assert_exit 1 "sink.ignore-unknown-columns=true" chsink insert --table t pandas.csv
assert_exit 3 "sink.parse-text=false" chsink insert --table t pandas.csv "${ignore[@]}" \
    --set sink.parse-text=false
assert_rejects twice.csv 'id,x,name,ID\n1,2,a,1\n' 'The header has "ID"' "${ignore[@]}"
printf '5,b\n' >data.csv
assert_exit 0 "1 row inserted" chsink insert --table words data.csv "${ignore[@]}"
assert_rows_and_truncate words "('5','b')"

# Parquet field names are matched by the same rule, and an out-of-range value is rejected.
run_query "SELECT 1 AS ID, 'a' AS Name FORMAT Parquet" >upper.parquet
assert_exit 0 "1 row inserted" chsink insert --table t upper.parquet
assert_rows_and_truncate t "(1,'a',7)"
run_query "SELECT -1 AS id FORMAT Parquet" >negative.parquet
assert_exit 1 "-1 does not fit the column id UInt32" chsink insert --table t negative.parquet
printf '%s\n' '{"ID": [1, 2], "name": ["é", "x\ny"], "score": [1.5, null]}' >columns.json
assert_exit 0 "2 rows inserted" chsink insert --table t --format JSONColumns columns.json
assert_rows_and_truncate t "$expected_rows"

# --table takes database.table, unless --database is given.
assert_exit 0 "2 rows inserted" "$binary" insert --table "$database.t" plain.csv
assert_rows_and_truncate t "$expected_rows"
run_query "CREATE TABLE \`a.b\` AS t"
assert_exit 0 "2 rows inserted" chsink insert --table a.b plain.csv
assert_exit 0 "2 rows inserted" "$binary" insert --table "$database.\`a.b\`" plain.csv
assert_query "SELECT count() FROM \`a.b\`" 4

# Raw is TSVRaw, so the command reads its header and CR LF.
printf 'name\tid\r\na\\n\t1\r\n' >raw.txt
assert_exit 0 "1 row inserted" chsink insert --table t --format Raw raw.txt
assert_query "SELECT id, hex(name) FROM t FORMAT Values" "(1,'615C6E')"
run_query "TRUNCATE TABLE t"

# A malformed record does not affect the adjacent records.
printf '{"id":1}\n{"id":2,\n{"id":3}\n{"id":4}' >open.jsonl
run_query "TRUNCATE TABLE t"
assert_exit 0 "2 rows inserted" chsink insert --table t --set sink.on-error=skip quote.csv
assert_exit 0 "3 rows inserted" chsink insert --table t --set sink.on-error=skip open.jsonl
run_query "TRUNCATE TABLE t"
assert_exit 0 "2 rows inserted" chsink insert --table t --set sink.on-error=skip truncated.jsonl
assert_rows_and_truncate t "(1,'',7),(3,'',7)"

# Files of many read chunks, whose rows and compressed frames span chunk boundaries.
large_query="SELECT number AS id, concat('é\n\"', toString(id)) AS name, id / 7 AS score FROM numbers(30000)"
digest="SELECT count(), sum(cityHash64(toUInt32(id), name, score))"
expected=$(run_query "$digest FROM ($large_query)")
assert_loads_large_file() {
    assert_exit 0 "30000 rows inserted" chsink insert --table t "$@"
    assert_query "$digest FROM t" "$expected"
    run_query "TRUNCATE TABLE t"
}
run_query "$large_query FORMAT CSVWithNames" >large.csv
{ head -c 500000 large.csv | gzip -1 && tail -c +500001 large.csv | gzip -1; } >large.csv.gz
curl -sS -H 'Accept-Encoding: zstd' --data-binary "$large_query FORMAT JSONEachRow" \
    "$CLICKHOUSE_URL/?enable_http_compression=1" >large.jsonl.zst
iconv -f UTF-8 -t UTF-16 large.csv >utf16.csv
run_query "SELECT toUInt32(id) AS id, name, score FROM ($large_query) FORMAT RowBinaryWithNamesAndTypes" >large.bin
run_query "$large_query FORMAT Parquet" >large.parquet
assert_loads_large_file large.csv.gz
assert_loads_large_file large.jsonl.zst
assert_loads_large_file utf16.csv --encoding UTF-16
assert_loads_large_file --format RowBinaryWithNamesAndTypes <large.bin
assert_exit 0 "30000 rows inserted" chsink insert --table t large.parquet
assert_query "$digest FROM t" "$expected"
head -c 9000 large.csv.gz >truncated.csv.gz
assert_exit 1 "unexpected end of input" chsink insert --table t truncated.csv.gz
head -c 9000 large.jsonl.zst >truncated.jsonl.zst
assert_exit 1 "unexpected end of input" chsink insert --table t truncated.jsonl.zst
echo '1,a,oops' >>large.csv
assert_exit 1 "large.csv:60002: " chsink insert --table t large.csv
run_query "TRUNCATE TABLE t"

# A row is stored while its pipe stays open, and a signal ends the command cleanly.
mkfifo pipe
"$binary" insert --database "$database" --table t --format CSV \
    --set sink.buffer-flush.interval=50 <pipe 2>output &
exec 3>pipe
printf '1,a,1\n2,unfinished' >&3
is_stored() { [[ $(run_query "SELECT count() FROM t") == 1 ]]; }
wait_until 60 "the first row" is_stored
kill -TERM $!
code=0
wait $! || code=$?
[[ $code == 130 ]] || fail "expected exit 130, got $code: $(<output)"
assert_rows_and_truncate t "(1,'a',1)"

assert_exit 2 "--format is required" chsink insert --table t </dev/null
assert_exit 2 "no option --tabel" chsink insert --tabel t
assert_exit 2 "checkpoints" chsink insert --table t plain.csv \
    --set sink.delivery-guarantee=exactly-once --set sink.staging-dir=staging
assert_exit 3 "missing" chsink insert --table missing plain.csv
assert_exit 5 "absent.csv" chsink insert --table t plain.csv absent.csv
assert_query "SELECT count() FROM t" 0

run_query "CREATE TABLE sales (n UInt8, day Date, price Decimal(9, 2)) ENGINE = Memory"
printf '%s\n' 'n;day;price' '1;01/12/2024;1234,50' '300;01/13/2024;1' >sales.csv
assert_exit 1 "sales.csv:2: $database.sales.day" chsink insert --table sales sales.csv
regional=(--set sink.date-format=MM/dd/yyyy --set 'sink.decimal-separator=,')
assert_exit 1 '"300" does not fit UInt8' chsink insert --table sales "${regional[@]}" sales.csv
sed -i s/300/2/ sales.csv
assert_exit 0 "2 rows inserted" chsink insert --table sales "${regional[@]}" sales.csv
assert_rows_and_truncate sales "(1,'2024-01-12',1234.5),(2,'2024-01-13',1)"

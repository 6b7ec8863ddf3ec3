#!/usr/bin/env bash
# chsink insert --create-table: the inferred types, and that they store each value unchanged.
# shellcheck source=tests/cli/support.sh
source "$(dirname "$0")/support.sh"

# assert_columns TABLE EXPECTED: each column as "name type", separated by "; ".
assert_columns() {
    assert_query "SELECT arrayStringConcat(groupArray(name || ' ' || type), '; ') FROM (
        SELECT * FROM system.columns WHERE database = currentDatabase() AND table = '$1'
        ORDER BY position) FORMAT TSVRaw" "$2"
}

# assert_creates FILE CONTENT COLUMNS ROWS [OPTION...]: CONTENT has printf's escapes.
assert_creates() {
    printf '%b' "$2" >"$1"
    run_query "DROP TABLE IF EXISTS t"
    assert_exit 0 "CREATE TABLE" chsink insert --table t --create-table "$1" "${@:5}"
    assert_columns t "$3"
    assert_query "SELECT * FROM t ORDER BY 1 FORMAT Values" "$4"
}

# Each line is a type, and then the values of one column. The server prints them back identically.
cat >cases <<'END'
Int64|-9223372036854775808|9223372036854775807
UInt64|1|18446744073709551615
Int128|-1|18446744073709551615
Int256|1|123456789012345678901234567890123456789012
Decimal(38, 9)|19.99|5
Decimal(38, 20)|0.12345678901234567891|1
Decimal(76, 9)|123456789012345678901234567890.5|0.1
Float64|0.30000000000000004|1
Float64|1.5e-7|nan
String|9007199254740993|1.5e-7
String|00501|10001
String|+4912345|4912345
String|12e3|5
String|1,234|5
String|NULL|5
Bool|true|false
UUID|61f0c404-5cb3-11e7-907b-a6006ad3dba0|00000000-0000-0000-0000-000000000000
String|61F0C404-5CB3-11E7-907B-A6006AD3DBA0|00000000-0000-0000-0000-000000000000
Date|2024-02-29|1970-01-01
Date32|1969-12-31|2200-01-01
String|2024-02-29|9999-12-31
String|2024-02-29|2024-02-30
String|01/12/2024|13/12/2024
DateTime('UTC')|2025-03-30 02:30:00|2024-01-01 00:00:00
DateTime64(6, 'UTC')|1969-12-31 23:59:59.123456|2024-01-01 00:00:00.000001
String|2024-01-01 00:00:00.1234567891|2024-01-01 00:00:00
String|2024-01-01 00:00:00|2024-01-01T00:00:00+02:00
Nullable(Int64)|\N|5
END
expected_columns="id Int64"
header=id first_row=1 second_row=2
index=0
while IFS='|' read -r type first_value second_value; do
    index=$((index + 1))
    expected_columns+="; f$index $type"
    header+=$'\t'f$index first_row+=$'\t'$first_value second_row+=$'\t'$second_value
done <cases
printf '%s\n' "$header" "$first_row" "$second_row" >types.tsv
assert_exit 0 "2 rows inserted" chsink insert --table types --create-table types.tsv
assert_columns types "$expected_columns"
assert_query "SELECT * FROM types ORDER BY id FORMAT TSVWithNames" "$(<types.tsv)"

# An existing table is kept, and --dry-run changes nothing.
assert_exit 0 "The table exists" chsink insert --table types --create-table types.tsv
assert_query "SELECT count() FROM types" 4
chsink insert --table planned --create-table --dry-run types.tsv >planned.sql
assert_query "EXISTS TABLE planned" 0
run_query "$(<planned.sql)"
assert_columns planned "$expected_columns"

# The last row decides, also in a compressed pipe.
{
    echo id,code,amount,optional,country
    seq 60000 | sed 's/.*/&,&,&,&,DE/'
    echo 60001,007,0.5,,FR
} | gzip >late.gz
assert_exit 0 "60001 rows inserted" chsink insert --table late --create-table --format CSV < <(cat late.gz)
assert_columns late \
    "id Int64; code String; amount Decimal(38, 9); optional Nullable(Int64); country LowCardinality(String)"
assert_query "SELECT * FROM late WHERE id = 60001 FORMAT Values" "(60001,'007',0.5,NULL,'FR')"

assert_creates export.csv 'Title\r\n"id";"Unit Price";"day"\r\n"1";1,50;31.12.2024\r\n' \
    "id Int64; Unit Price Decimal(38, 9); day Date" "(1,1.5,'2024-12-31')" \
    --skip-lines 1 --set sink.decimal-separator=, --set sink.date-format=DMY
assert_creates offset.csv '\xef\xbb\xbfat\n2024-01-01T00:00:00.5+02:00\n' \
    "at DateTime64(3, 'UTC')" "('2023-12-31 22:00:00.500')"
assert_creates epoch.csv 'at\n1970-01-01 00:00:00\n' \
    "at DateTime64(0, 'Europe/Berlin')" "('1970-01-01 00:00:00')" --set sink.timezone=Europe/Berlin
assert_creates bare.csv '1,a\n2,b\n' "c1 Int64; c2 String" "(1,'a'),(2,'b')"
assert_creates named.csv 'a,b\nc,d\n' "x String; y String" "('a','b'),('c','d')" --set sink.columns=x,y
assert_creates words.csv 'a`b,c'"'"'\nd,e\n' "a\`b String; c' String" "('d','e')"
grep -q "taken as the header" output || fail "expected a warning about the header: $(<output)"
assert_creates override.csv 'id,n\n1,2\n' "id Int64; n UInt8" "(1,2)" --set 'table.columns=n UInt8'
assert_creates array.json \
    '[{"id":1,"s":"5","v":1.50,"l":[1,null],"o":{"a":1.0},"n":[1]},
      {"id":2,"s":"6","v":"x","l":[],"o":{},"n":null,"late":"2024-01-01"}]' \
    "id Int64; s String; v String; l Array(Nullable(Int64)); o String; n Nullable(String); late Nullable(Date)" \
    "(1,'5','1.50',[1,NULL],'{\"a\":1.0}','[1]',NULL),(2,'6','x',[],'{}',NULL,'2024-01-01')"
assert_creates log.tskv 'id=1\tzip=007\nid=2\n' "id Int64; zip Nullable(String)" "(1,'007'),(2,NULL)"
assert_creates rows.values "(1,'a,b',0.1),(2,'007',NULL)" \
    "c1 Int64; c2 String; c3 Nullable(Decimal(38, 9))" "(1,'a,b',0.1),(2,'007',NULL)"

# Formats that carry types keep them.
query="SELECT toInt64(9007199254740993) AS id, '007' AS code, toDecimal64('1.25', 2) AS price"
for format in Parquet ORC Arrow ArrowStream Avro Native RowBinaryWithNamesAndTypes \
    CSVWithNamesAndTypes JSON JSONCompact JSONColumns JSONCompactEachRowWithNames; do
    run_query "$query FORMAT $format" >typed
    assert_exit 0 "1 row inserted" chsink insert --table "t_$format" --create-table --format $format typed
    assert_query "SELECT id, code, price, toTypeName(price) LIKE '%Decimal%' FROM t_$format" \
        $'9007199254740993\t007\t1.25\t1'
done
run_query "SELECT toInt64(number) AS id, 'a' AS s FROM numbers(5000) FORMAT BSONEachRow" >rows.bson
assert_exit 0 "5000 rows inserted" chsink insert --table bson --create-table rows.bson

# A NULL in a key stays NULL.
assert_creates key.csv 'id,day,n\n1,,\n2,2024-01-01,3\n' "id Int64; day Nullable(Date); n Int8" \
    "(1,NULL,0),(2,'2024-01-01',3)" --set table.order-by=day --set 'table.columns=n Int8'

# The columns cover all files.
run_query "SELECT toInt32(1) AS id FORMAT Native" >1.native
run_query "SELECT toInt32(2) AS id, 'a' AS added FORMAT Native" >2.native
run_query "SELECT 'a' AS id FORMAT Native" >3.native
assert_exit 0 "\`added\` Nullable(String)" chsink insert --table u --create-table --dry-run [12].native
assert_exit 1 "id is both Int32 and String" chsink insert --table u --create-table [13].native

printf 'id,name\n1,a\n\n2,b,c\n' >ragged.csv
assert_exit 1 "ragged.csv:4: The row has 3 fields instead of 2" chsink insert --table u --create-table ragged.csv
printf 'id,id\n1,2\n' >twice.csv
assert_exit 1 '"id" twice' chsink insert --table u --create-table twice.csv
printf 'id,gr\xf6\xdfe\n1,2\n' >latin.csv
assert_exit 1 "latin.csv:1: The text is not UTF-8" chsink insert --table u --create-table latin.csv
: >empty.csv
assert_exit 1 "no fields" chsink insert --table u --create-table empty.csv
assert_exit 2 "cannot be inferred" chsink insert --table u --create-table --format RowBinary typed
assert_query "EXISTS TABLE u" 0

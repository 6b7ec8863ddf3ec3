"""Reads query results from the shared library with real pyarrow, through the C Stream Interface."""

import contextlib
import ctypes
import datetime as dt
import unittest
import uuid
from decimal import Decimal

import pyarrow as pa
from arrow_test import URL, call_checked, chsink

ARROW_ARRAY_STREAM_SIZE = 5 * ctypes.sizeof(ctypes.c_void_p)


@contextlib.contextmanager
def select(sql):
    config = ctypes.c_void_p(chsink.chsink_config_new())
    sink = ctypes.c_void_p()
    stream = ctypes.create_string_buffer(ARROW_ARRAY_STREAM_SIZE)
    try:
        call_checked(chsink.chsink_config_set, config, b"url", URL.encode())
        call_checked(chsink.chsink_open, config, None, ctypes.byref(sink))
        call_checked(chsink.chsink_select, sink, sql.encode(), None, ctypes.c_size_t(0), stream)
        with pa.RecordBatchReader._import_from_c(ctypes.addressof(stream)) as reader:
            yield reader
    finally:
        chsink.chsink_close(sink)
        chsink.chsink_config_free(config)


def read_table(sql):
    with select(sql) as reader:
        table = reader.read_all()
    table.validate(full=True)
    return table


class SelectTest(unittest.TestCase):
    def test_default_types(self):
        identifier = uuid.UUID("00112233-4455-6677-8899-aabbccddeeff")
        instant = dt.datetime.fromisoformat("1969-12-31T23:59:59.750+00:00")
        cases = [
            ("toUInt64(-1)", pa.uint64(), 2**64 - 1),
            ("toInt8(-1)", pa.int8(), -1),
            ("toUInt128(-1)", pa.decimal256(39, 0), 2**128 - 1),
            ("toInt256(-1)", pa.string(), "-1"),
            ("toFloat32(0.5)", pa.float32(), 0.5),
            ("true", pa.bool_(), True),
            ("toDecimal32(-1.25, 2)", pa.decimal128(9, 2), Decimal("-1.25")),
            ("toDecimal256(-1.25, 2)", pa.decimal256(76, 2), Decimal("-1.25")),
            ("toLowCardinality('żółw')", pa.string(), "żółw"),
            ("toFixedString('a', 2)", pa.binary(2), b"a\0"),
            ("CAST(1, 'Enum(''x'' = 1)')", pa.string(), "x"),
            (f"toUUID('{identifier}')", pa.uuid(), identifier),
            ("toIPv6('::1')", pa.string(), "::1"),
            ("toDate32('1900-01-01')", pa.date32(), dt.date(1900, 1, 1)),
            ("toDateTime64(-0.25, 2, 'Asia/Tokyo')", pa.timestamp("ms", "UTC"), instant),
            ("CAST('-100:00:00', 'Time')", pa.duration("s"), dt.timedelta(hours=-100)),
            ("NULL", pa.null(), None),
            ("[1, NULL]", pa.list_(pa.uint8()), [1, None]),
            ("[]", pa.list_(pa.null()), []),
            ("map('k', toNullable(1))", pa.map_(pa.string(), pa.uint8()), [("k", 1)]),
            ("tuple(toNullable(1))", pa.struct([("1", pa.uint8())]), {"1": 1}),
            ("""CAST('{"a":1}', 'JSON')""", None, '{"a":1}'),
            ("CAST('x', 'Dynamic')", None, '"x"'),
        ]
        columns = ", ".join(f"{case[0]} AS c{index}" for index, case in enumerate(cases))
        table = read_table(f"SELECT {columns}")
        for (expression, expected_type, expected), column in zip(cases, table.columns, strict=True):
            with self.subTest(expression):
                self.assertEqual(column.to_pylist(), [expected])
                self.assertEqual(column.type, expected_type or column.type)

    def test_many_batches_with_nulls(self):
        table = read_table(
            "SELECT nullIf(toString(number), '70001') AS s, "
            "if(number % 3 = 0, NULL, number % 2 = 0)::Nullable(Bool) AS b, "
            "range(number % 3) AS a FROM numbers(100000)"
        )
        self.assertGreater(table["s"].num_chunks, 1)
        expected = {
            "s": [None if n == 70001 else str(n) for n in range(100_000)],
            "b": [None if n % 3 == 0 else n % 2 == 0 for n in range(100_000)],
            "a": [list(range(n % 3)) for n in range(100_000)],
        }
        self.assertEqual(table.to_pydict(), expected)

    def test_empty_result_has_a_schema(self):
        table = read_table("SELECT number AS n FROM numbers(0)")
        self.assertEqual(table.schema, pa.schema([pa.field("n", pa.uint64(), nullable=False)]))

    def test_exception_after_the_first_rows_is_raised(self):
        with select("SELECT rand64(), throwIf(number = 1e6, 'boom') FROM system.numbers") as reader:
            self.assertGreater(reader.read_next_batch().num_rows, 0)
            with self.assertRaisesRegex(OSError, "boom"):
                reader.read_all()


if __name__ == "__main__":
    unittest.main()

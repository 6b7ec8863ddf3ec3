"""Passes real pyarrow record batches to the shared library, and reads the rows back."""

import ctypes
import datetime as dt
import json
import os
import sys
import unittest
import urllib.request
import uuid
from decimal import Decimal
from pathlib import Path

import pyarrow as pa

URL = os.environ["CLICKHOUSE_URL"]
DATABASE = f"chsink_pyarrow_{uuid.uuid4().hex}"
LIBRARY = "libchsink.dylib" if sys.platform == "darwin" else "libchsink.so"

chsink = ctypes.CDLL(str(Path(__file__).parents[2] / "build" / "release" / LIBRARY))
chsink.chsink_config_new.restype = ctypes.c_void_p
get_capsule_pointer = ctypes.pythonapi.PyCapsule_GetPointer
get_capsule_pointer.restype = ctypes.c_void_p
get_capsule_pointer.argtypes = [ctypes.py_object, ctypes.c_char_p]


class Error(ctypes.Structure):
    _fields_ = [
        ("status", ctypes.c_int),
        ("server_code", ctypes.c_int32),
        ("record", ctypes.c_uint64),
        ("message", ctypes.c_char * 4096),
    ]


class SinkError(Exception):
    pass


def call_checked(function, *arguments):
    error = Error()
    if function(*arguments, ctypes.byref(error)) != 0:
        raise SinkError(error.message.decode())


def run_query(sql):
    with urllib.request.urlopen(URL, sql.encode()) as response:
        return response.read().decode()


def write_batches(*batches):
    config = ctypes.c_void_p(chsink.chsink_config_new())
    sink, stream = ctypes.c_void_p(), ctypes.c_void_p()
    try:
        for key, value in {"url": URL, "database": DATABASE, "table": "t"}.items():
            call_checked(chsink.chsink_config_set, config, key.encode(), value.encode())
        call_checked(chsink.chsink_open, config, None, ctypes.byref(sink))
        call_checked(chsink.chsink_stream_open, sink, None, ctypes.byref(stream))
        for batch in batches:
            schema, array = batch.__arrow_c_array__()
            call_checked(
                chsink.chsink_write_arrow,
                stream,
                ctypes.c_void_p(get_capsule_pointer(schema, b"arrow_schema")),
                ctypes.c_void_p(get_capsule_pointer(array, b"arrow_array")),
                None,
            )
        call_checked(chsink.chsink_flush, sink)
    finally:
        chsink.chsink_close(sink)
        chsink.chsink_config_free(config)


def create_table(columns):
    run_query(f"CREATE OR REPLACE TABLE {DATABASE}.t ({columns}) ENGINE = MergeTree ORDER BY id")


def read_stored_values():
    text = run_query(f"SELECT toString(v) FROM {DATABASE}.t ORDER BY id FORMAT JSONCompactEachRow")
    return [json.loads(line)[0] for line in text.splitlines()]


def make_numbered_batch(values):
    return pa.record_batch({"id": range(len(values)), "v": values})


NOON = dt.datetime(2026, 7, 1, 12, 0, 0, 250000)
SAMPLE_UUID = uuid.UUID("00112233-4455-6677-8899-aabbccddeeff")
POINT = pa.struct([("x", pa.int32()), ("label", pa.string())])

# The column's type, Arrow's type, a value, and the text that ClickHouse then shows.
VALUES = [
    ("Int8", pa.int8(), -128, "-128"),
    ("Int64", pa.int16(), -7, "-7"),
    ("UInt64", pa.uint64(), 2**64 - 1, "18446744073709551615"),
    ("Float32", pa.float32(), 1.5, "1.5"),
    ("Float64", pa.float64(), 0.1, "0.1"),
    ("Bool", pa.bool_(), True, "true"),
    ("String", pa.string(), "žluťoučký 🐎", "žluťoučký 🐎"),
    ("String", pa.large_string(), "large", "large"),
    ("String", pa.string_view(), "longer than twelve bytes", "longer than twelve bytes"),
    ("String", pa.binary(), b"a\0b", "a\0b"),
    ("FixedString(3)", pa.binary(3), b"abc", "abc"),
    ("LowCardinality(String)", pa.dictionary(pa.int8(), pa.string()), "red", "red"),
    ("Enum8('red' = 5)", pa.string(), "red", "red"),
    ("Decimal(18, 4)", pa.decimal128(10, 2), Decimal("-12.34"), "-12.34"),
    ("Decimal(76, 1)", pa.decimal256(60, 1), Decimal("9" * 50 + ".5"), "9" * 50 + ".5"),
    ("Date32", pa.date32(), dt.date(1901, 2, 3), "1901-02-03"),
    ("Date", pa.date64(), dt.date(2026, 2, 3), "2026-02-03"),
    ("DateTime64(3, 'Asia/Tokyo')", pa.timestamp("us", "UTC"), NOON, "2026-07-01 21:00:00.250"),
    ("DateTime64(3, 'Asia/Tokyo')", pa.timestamp("ns"), NOON, "2026-07-01 12:00:00.250"),
    ("Time64(3)", pa.time64("us"), NOON.time(), "12:00:00.250"),
    ("UUID", pa.uuid(), SAMPLE_UUID.bytes, str(SAMPLE_UUID)),
    ("Array(Nullable(Int32))", pa.list_(pa.int32()), [1, None], "[1,NULL]"),
    ("Array(Array(String))", pa.large_list(pa.list_(pa.string())), [[], ["a"]], "[[],['a']]"),
    ("Array(Float32)", pa.list_(pa.float32(), 2), [1, 2], "[1,2]"),
    ("Map(String, Int64)", pa.map_(pa.string(), pa.int64()), [("k", 1)], "{'k':1}"),
    ("Tuple(label String, x Int32)", POINT, {"x": 1, "label": "p"}, "('p',1)"),
]


class ArrowTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        run_query(f"CREATE DATABASE {DATABASE}")
        cls.addClassCleanup(run_query, f"DROP DATABASE {DATABASE}")

    def test_each_type_is_stored_from_a_slice(self):
        for column, arrow_type, value, text in VALUES:
            with self.subTest(column=column, arrow=str(arrow_type)):
                create_table(f"id Int64, v {column}")
                write_batches(
                    make_numbered_batch(pa.array([None, value, value, None], arrow_type)).slice(
                        1, 2
                    )
                )
                self.assertEqual(read_stored_values(), [text, text])

    def test_nulls_are_kept_at_unaligned_batch_offsets(self):
        create_table("id Int64, v Nullable(String)")
        values = [None if n % 7 == 0 else str(n) for n in range(50_000)]
        write_batches(*pa.table(make_numbered_batch(values)).to_batches(max_chunksize=1001))
        self.assertEqual(read_stored_values(), values)

    def test_null_takes_the_default(self):
        create_table("id Int64, v Int64 DEFAULT id + 100")
        write_batches(make_numbered_batch([5, None]))
        self.assertEqual(read_stored_values(), ["5", "101"])

    def test_out_of_range_value_is_rejected(self):
        create_table("id Int64, v UInt8")
        with self.assertRaisesRegex(SinkError, r"t\.v: 300 .*UInt8"):
            write_batches(make_numbered_batch([300]))
        self.assertEqual(read_stored_values(), [])

    def test_library_retains_no_arrow_memory(self):
        create_table("id Int64, v String")
        before = pa.total_allocated_bytes()
        write_batches(make_numbered_batch(["a", "b"]))
        self.assertEqual(pa.total_allocated_bytes(), before)
        self.assertEqual(read_stored_values(), ["a", "b"])


if __name__ == "__main__":
    unittest.main()

CREATE TABLE typed (id UInt8, n UInt8, s String, f Float32, d Decimal(38, 4), t DateTime64(3, 'Asia/Tokyo'), o Nullable(Int32) DEFAULT 7, m Map(Bool, Array(Float64)), p Tuple(a UUID, b IPv6), CONSTRAINT small CHECK id < 10) ENGINE = MergeTree ORDER BY id
CREATE TABLE variants (id UInt8, v Variant(Date, String, UInt64), y Dynamic, CONSTRAINT small CHECK id < 10) ENGINE = MergeTree ORDER BY id
CREATE TABLE changes (id UInt8, n UInt8, s String, version UInt64, is_deleted UInt8, CONSTRAINT small CHECK id < 10) ENGINE = ReplacingMergeTree(version, is_deleted) ORDER BY id
CREATE TABLE raw (id UInt8, s String, CONSTRAINT small CHECK id < 10) ENGINE = MergeTree ORDER BY id
CREATE TABLE objects (id UInt8, n UInt8, s String, b String, CONSTRAINT small CHECK id < 10) ENGINE = MergeTree ORDER BY id
CREATE TABLE dead_letters ( `id` String, `time` DateTime64(3, 'UTC'), `database` String, `table` String, `format` String, `columns` String, `record` String, `error_code` Int32, `error_message` String, `typed` Bool ) ENGINE = MergeTree ORDER BY (time, id) SETTINGS non_replicated_deduplication_window = 1000, index_granularity = 8192

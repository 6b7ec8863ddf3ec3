-- Exactly-once needs a deduplication window. Replicated engines have one by default.
CREATE TABLE orders (id UInt64, customer String, amount Decimal(18, 2))
ENGINE = MergeTree ORDER BY id
SETTINGS non_replicated_deduplication_window = 10000

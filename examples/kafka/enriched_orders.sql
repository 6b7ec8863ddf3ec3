CREATE TABLE enriched_orders (id UInt64, customer String, country LowCardinality(String), amount Decimal(18, 2))
ENGINE = MergeTree ORDER BY id

-- The dimension table of EnrichOrders. A lookup sees only the latest row of each name.
CREATE TABLE customers (name String, country LowCardinality(String))
ENGINE = ReplacingMergeTree ORDER BY name
AS SELECT * FROM values('name String, country String', ('Ada', 'GB'), ('Bo', 'SE'))

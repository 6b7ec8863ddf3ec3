CREATE TABLE orders (
    id         bigint PRIMARY KEY,
    customer   text NOT NULL,
    amount     numeric(12, 2) NOT NULL,
    note       text,
    created_at timestamp NOT NULL DEFAULT localtimestamp
);
-- Flink CDC needs the complete old row of each update and delete.
ALTER TABLE orders REPLICA IDENTITY FULL;

INSERT INTO orders (id, customer, amount, note)
VALUES (1, 'Ada', 10, 'call first'), (2, 'Bo', 60, NULL), (3, 'Zoë', 5, 'gift');

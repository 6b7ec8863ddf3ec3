INSERT INTO orders (id, customer, amount) VALUES (4, 'Dee', 7.25);
UPDATE orders SET amount = 15, note = NULL WHERE id = 1;
UPDATE orders SET id = 30 WHERE id = 3;
DELETE FROM orders WHERE id = 2;

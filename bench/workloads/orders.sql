-- Fills a database in memory, indexes it, and asks it a few questions.
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer TEXT, item TEXT, cents INTEGER);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 400000)
INSERT INTO orders
SELECT i, printf('customer %d', i * 7919 % 50021), printf('item %d', i * 31 % 997), i * 17 % 10007
FROM n;
CREATE INDEX by_customer ON orders(customer);
SELECT item, sum(cents) FROM orders GROUP BY item ORDER BY 2 DESC LIMIT 3;
SELECT max(length(items))
FROM (SELECT group_concat(upper(item)) AS items FROM orders GROUP BY customer);

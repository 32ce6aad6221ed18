-- A small shop: orders arrive, a view sums them up and a load copies them.
-- Two jobs are in trouble on purpose.

CREATE TABLE products (product STRING, price DECIMAL(8, 2));
INSERT INTO products VALUES ('kettle', 39.90), ('lamp', 24.50), ('rug', 89.00), ('vase', 12.75);

CREATE TABLE orders (placed_at TIMESTAMP, product STRING, quantity INT);
CREATE TABLE sales_by_minute (minute TIMESTAMP, items BIGINT);

CREATE MATERIALIZED VIEW revenue AS
SELECT o.product, sum(o.quantity * p.price) AS revenue
FROM orders o JOIN products p ON o.product = p.product
GROUP BY o.product;

CREATE SCHEDULED QUERY take_orders EVERY 2 SECONDS
AS INSERT INTO orders
SELECT CAST('$nominal_time$' AS TIMESTAMP), product, 1 + CAST(rand() * 3 AS INT)
FROM products WHERE rand() < 0.6;

CREATE SCHEDULED QUERY rebuild_revenue EVERY 10 SECONDS
AS ALTER MATERIALIZED VIEW revenue REBUILD;

CREATE SCHEDULED QUERY sum_up_minute EVERY MINUTE
AS INSERT INTO sales_by_minute
SELECT CAST('$window_start$' AS TIMESTAMP), coalesce(sum(quantity), 0) FROM orders
WHERE placed_at >= '$window_start$' AND placed_at < '$window_end$';

-- A load: each run copies the new orders, and keeps them only if its check finds no bad row.
CREATE SCHEDULED QUERY archive_orders EVERY 20 SECONDS
WITH (into = 'archive.orders', watermark = (column = 'placed_at'),
      checks = (has_quantity = 'SELECT * FROM archive.orders WHERE quantity < 1'))
AS SELECT * FROM orders;

-- A pipeline, which the console's graph shows: each slot waits for those of its window upstream.
CREATE SCHEDULED QUERY busiest_minutes EVERY 2 MINUTES AFTER sum_up_minute, archive_orders
AS SELECT * FROM sales_by_minute ORDER BY items DESC LIMIT 3;

CREATE SCHEDULED QUERY weekday_report CRON '0 0 7 ? * MON-FRI'
WITH (time_zone = 'Europe/Berlin', retry = 2)
AS SELECT * FROM revenue ORDER BY revenue DESC;

-- It waits until someone makes this file in the home's data folder.
CREATE SCHEDULED QUERY load_partner_feed EVERY 2 DAYS
WITH (wait_for_files = ((path = 'partner_feed', done_flag = '_SUCCESS')))
AS SELECT count(*) FROM orders;

-- It fails, because its table is gone.
CREATE TABLE returns (product STRING);
CREATE SCHEDULED QUERY count_returns EVERY 30 SECONDS AS SELECT count(*) FROM returns;
DROP TABLE returns;
ALTER SCHEDULED QUERY count_returns EXECUTE;

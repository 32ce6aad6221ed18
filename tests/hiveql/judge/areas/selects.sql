-- query: headings
SELECT 1, id+1, CAST(id AS STRING), (id), -id, pair.n, (pair).s, counts[0], upper(word), 'a', NULL, array(pair).n, CAST(id AS CHAR(3)), CAST(pair.n AS BIGINT), id AS `A b` FROM samples WHERE id = 2
SELECT id, rank() OVER (ORDER BY id), sum(pay) OVER (), 1 + count(*) OVER (), lag(id) OVER (ORDER BY id), RANK() OVER (ORDER BY id), CAST(max(id) OVER () AS STRING), (min(id) OVER ()) FROM staff WHERE id < 2
SELECT rank() OVER (ORDER BY id) FROM staff WHERE id < 2
SELECT *, 1, id, id, name AS id, 2 FROM nothing
SELECT id, id, 1 AS id_1 FROM staff WHERE id = 1
SELECT * FROM (SELECT * FROM staff s JOIN teams t ON s.team = t.team WHERE id = 1) x
SELECT id FROM (SELECT id, CAST(id AS STRING) FROM staff) t
SELECT DISTINCT CAST(id AS BIGINT), s.team, id + 1 FROM staff s WHERE id = 1
SELECT * FROM staff WHERE id = 1 GROUP BY id, name, team, grade, pay, hired
-- query
VALUES (1, 'a'), (2.5, NULL)
VALUES (1 AS a, 'x' b), (2, 'y')
SELECT * FROM TABLE(VALUES (1, 'a'), (2, 'b')) AS t(a, b)
SELECT id, t.* FROM staff, LATERAL TABLE(VALUES (id, 'a'), (2, name)) AS t(a, b) WHERE id = 1
WITH t(a) AS (SELECT id, name FROM staff) SELECT * FROM t WHERE a = 1
WITH b AS (SELECT * FROM a), a AS (SELECT 1 x) SELECT * FROM b
SELECT id FROM staff QUALIFY row_number() OVER (PARTITION BY team ORDER BY id) = 2
SELECT id FROM staff TABLESAMPLE (BUCKET 1 OUT OF 2 ON id) s
SELECT id FROM staff TABLESAMPLE (BUCKET 2 OUT OF 3 ON id, upper(name))
SELECT id FROM staff TABLESAMPLE (3 ROWS)
SELECT count(*) FROM sales TABLESAMPLE (3 ROWS)
SELECT id FROM staff TABLESAMPLE (10 PERCENT)
SELECT id FROM staff TABLESAMPLE (1K)
SELECT id FROM staff TABLESAMPLE (BUCKET 1 OUT OF 2)
SELECT id FROM staff TABLESAMPLE (BUCKET 3 OUT OF 2 ON id)
SELECT id FROM staff LIMIT -1
SELECT id FROM staff QUALIFY id > 1
SELECT struct(*), concat_ws('-', title, 'x') FROM teams WHERE size(array(*)) = 3
-- ordered
SELECT -id AS id FROM staff s ORDER BY s.id LIMIT 1, 2
SELECT -id AS id FROM staff ORDER BY id + 1
SELECT -team AS team FROM staff GROUP BY -team ORDER BY -team
SELECT team FROM staff CLUSTER BY team
SELECT id FROM staff CLUSTER BY -id
SELECT id, team FROM staff ORDER BY (team, id)
SELECT id, counts FROM samples ORDER BY array(few, id)
FROM staff SELECT id, name WHERE id < 3 ORDER BY id DESC LIMIT 1
-- script
SET hive.default.nulls.last=true; SELECT id, rank() OVER (ORDER BY team) x, rank() OVER (ORDER BY team DESC) y, rank() OVER (ORDER BY team NULLS FIRST) z FROM judged.staff ORDER BY pay DESC, id LIMIT 3
CREATE VIEW v AS SELECT id FROM judged.staff ORDER BY team, id LIMIT 2; SELECT * FROM v; SET hive.default.nulls.last=true; SELECT * FROM v
SET hive.default.nulls.last=true; SELECT team FROM judged.staff CLUSTER BY team LIMIT 1
CREATE TABLE b (a INT, s STRING) CLUSTERED BY (a) INTO 4 BUCKETS; INSERT INTO b SELECT id, name FROM judged.staff; SELECT a FROM b TABLESAMPLE (BUCKET 1 OUT OF 2)

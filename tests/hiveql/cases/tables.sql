CREATE TABLE emps AS
SELECT id, dept, name, CAST(salary AS DECIMAL(10,2)) AS salary, rating, hired, seen FROM VALUES
  (1, 10, 'Ada', 1200.50, 4.5D, DATE '2020-01-31', TIMESTAMP '2024-03-10 08:30:00'),
  (2, 10, 'bo', 900.00, 3.25D, DATE '2020-02-29', TIMESTAMP '2024-11-03 05:30:15.25'),
  (3, 20, 'Cy Dee', 1500.25, NULL, DATE '2021-12-31', NULL),
  (4, 20, NULL, NULL, 1.0D, NULL, TIMESTAMP '1999-12-31 23:59:59'),
  (5, NULL, 'Émile', 700.10, 4.5D, DATE '2019-07-04', TIMESTAMP '2024-01-01 00:00:00')
AS t(id, dept, name, salary, rating, hired, seen);

CREATE TABLE depts AS
SELECT * FROM VALUES (10, 'finance'), (20, 'sales'), (30, 'legal') AS t(dept, title);

CREATE TABLE posts AS
SELECT * FROM VALUES
  (1, array('b', 'a', 'b'), map('down', 1, 'up', 3), named_struct('name', 'Ada', 'age', 36),
   '{"a": {"b": [1, 2.5, "x"]}, "items": [{"n": 1}, {"n": 2}], "ok": true, "no": null, "a b": 7}'),
  (2, array(), map('up', 0), named_struct('name', 'bo', 'age', NULL), '{broken'),
  (3, NULL, NULL, NULL, NULL)
AS t(id, tags, votes, author, body);

CREATE TABLE texts AS
SELECT * FROM VALUES
  (1, '42'), (2, ' -7 '), (3, '3.99'), (4, '1e2'), (5, 'abc'), (6, ''), (7, '1_000'), (8, '0x1F'),
  (9, '99999999999'), (10, NULL), (11, '+5')
AS t(id, word);

-- Every recorded answer depends on these rows: after a change, record all areas again.

CREATE TABLE scalars (
    id INT, flag BOOLEAN, tiny TINYINT, small SMALLINT, whole INT, few INT, big BIGINT,
    single FLOAT, real_number DOUBLE, price DECIMAL(7, 2), wide DECIMAL(38, 18), word STRING,
    number_text STRING, date_text STRING, bounded VARCHAR(6), padded CHAR(5), day_of DATE,
    moment TIMESTAMP, bytes BINARY
) STORED AS ORC;
INSERT INTO scalars VALUES
    (0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, CAST(NULL AS BINARY)),
    (1, true, 0, 0, 0, 1, 0, '0', '0', 0, '0', '', '', '', '', '', '1970-01-01', '1970-01-01 00:00:00', CAST('' AS BINARY)),
    (2, false, 1, 2, 1, 0, 1, '1', '1', 1, '1', 'a', '1', '2020-02-29', 'a', 'a', '2020-02-29', '2020-02-29 12:30:45.123', CAST('a' AS BINARY)),
    (3, true, -1, -1, -1, 2, -1, '-1.5', '-2.5', -1.5, '-1', 'abc', ' 12 ', '2020-02-29 12:30:45', 'abc', 'abc', '2020-01-31', '2020-01-31 00:00:00', CAST('abc' AS BINARY)),
    (4, false, 2, 300, 42, -1, 4294967296, '1000.1', '1.005', 2.5, '0.000000000000000001', 'Hello World', '-3.7', '2021-1-3', 'ab ', 'ab ', '2021-01-03', '2021-01-03 23:59:59.999999', CAST('Malmö' AS BINARY)),
    (5, true, 127, 32767, 2147483647, 3, 9223372036854775807, '3.4e38', '1.7e308', 99999.99, '99999999999999999999.999999999999999999', '  padded  ', '1e2', '2021-12-31T23:59:59.5', 'ab', 'ab', '9999-12-31', '9999-12-31 23:59:59', CAST('12' AS BINARY)),
    (6, NULL, -128, -32768, -2147483648, -1, -9223372036854775807, '-1e-10', '-1e-300', -99999.99, '-12345678901234567890.123456789012345678', 'a,b,,c', '+5', ' 2019-06-15 ', 'Hello', ' ab', '1900-01-01', '1900-01-01 00:00:01', CAST('ABC' AS BINARY)),
    (7, false, 7, 1, 7, 5, 9007199254740993, '0.1', '0.1', 0.01, '3.141592653589793238', 'Malmö Straße', '.5', '2021-02-30', ' x', 'Hello', '1969-12-31', '1969-12-31 23:59:58.5', CAST(' ' AS BINARY)),
    (8, true, 10, -300, 100, NULL, 1582979445, '2.5', 'NaN', 10, '2.5', '日本語😀', '7.', '2020-03-04 10', '12', '12', '2019-12-30', '1970-01-01 00:01:40', CAST('hello world' AS BINARY)),
    (9, false, -5, 15, -15, -2, NULL, '16777217', 'Infinity', NULL, '0.1', 'it\'s 50%_\\ "x"', '0x1F', '2020-03-04 10:20', '3.5', 'ö', '2021-02-28', '2021-02-28 06:00:00', CAST('0' AS BINARY)),
    (10, true, 3, 25, NULL, 2, -86401, NULL, '2.5', 0.5, '1000000', 'ABC', '12abc', '20200229', 'Malmö', NULL, NULL, '2021-10-31 01:30:00', CAST(NULL AS BINARY)),
    (11, true, 100, NULL, 65536, 4, 1582979445123, '0.5', '12345678.9', 123.45, NULL, ' ', '2147483648', '1969-12-31 23:59:59.123456', 'ABC', 'AB', '2000-02-29', NULL, CAST('ab' AS BINARY)),
    (12, false, NULL, 255, 123456789, 10, 15, '1e7', '-0.5', -0.05, '-0.5', 'two\nlines\tand tab', 'NaN', '2020/01/02', 'abcdef', '3.5', '2024-12-31', '2024-12-31 18:05:09.01', CAST('日本' AS BINARY)),
    (13, false, 64, 1000, 25, 1, -25, '-0.25', '3e9', 100, '42', 'ab', '007', '10:20:30', NULL, 'a b', '2021-03-28', '2021-03-28 02:30:00', CAST('x' AS BINARY)),
    (14, true, -2, 8, -250, -3, 1000, '123.456', '0.0001', 3.35, '0.333333333333333333', 'aXbXc.d', '1,000', '2020-13-01', 'a b', '0', '2038-01-19', '2038-01-19 03:14:08', CAST('YWJj' AS BINARY)),
    (15, NULL, 5, -7, 20200229, 0, 2, '3', '100', 7, '2147483648', 'false', '0', '2021-03-28 01:30:00', 'true', 'x', '2020-03-04', '2020-03-04 10:00:00', CAST('true' AS BINARY));

CREATE TABLE samples STORED AS ORC AS
SELECT
    scalars.*,
    CASE WHEN id % 5 = 1 THEN array(few) WHEN id % 5 > 1 THEN array(id, few, 3, id) END AS counts,
    split(word, '[ ,]') AS words,
    CASE WHEN id % 4 > 0 THEN map('b', id, 'a', few) END AS scores,
    CASE WHEN id > 0 THEN named_struct('n', few, 's', bounded || '') END AS pair
FROM scalars;

CREATE TABLE teams (team INT, title STRING, budget DECIMAL(9, 2)) STORED AS ORC;
INSERT INTO teams VALUES
    (1, 'data', 1000.50), (2, 'web', 250), (3, 'ops', NULL), (3, 'ops', 75.25), (5, 'empty', 0),
    (NULL, 'unknown', 10);

CREATE TABLE staff (id INT, name STRING, team INT, grade CHAR(2), pay DOUBLE, hired DATE)
STORED AS ORC;
INSERT INTO staff VALUES
    (1, 'a', 1, 'A', 100, '2019-01-15'), (2, 'b', 1, 'B', 80.5, '2020-02-29'),
    (3, 'c', 1, 'B', 80.5, '2020-02-29'), (4, 'd', 2, 'A', NULL, '2021-06-01'),
    (5, 'e', 2, NULL, 60, NULL), (6, NULL, 3, 'C1', 120.25, '2018-12-31'),
    (7, '', 4, 'A', 0, '2021-06-02'), (8, 'a', NULL, 'B', -5, '2022-01-01'),
    (9, '2', NULL, NULL, NULL, '2019-01-15');

CREATE TABLE sales (id BIGINT, seller INT, item VARCHAR(8), amount DECIMAL(7, 2), units SMALLINT)
PARTITIONED BY (dt STRING) STORED AS ORC;
INSERT INTO sales PARTITION (dt = '2021-01-01') VALUES
    (1, 1, 'pen', 1.50, 3), (2, 1, 'ink', 12.25, 1), (3, 2, 'pen', 1.50, 3), (4, NULL, 'pad', 4, 2);
INSERT INTO sales PARTITION (dt = '2021-01-02') VALUES
    (5, 2, NULL, NULL, 0), (6, 6, 'ink', 24.50, 2), (7, 10, 'pen', -1.50, NULL),
    (8, 1, 'pad', 8, 4);

CREATE TABLE nothing (id INT, name STRING, amount DECIMAL(7, 2)) STORED AS ORC;

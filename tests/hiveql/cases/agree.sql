-- Arithmetic
SELECT 7 / 2, -7 % 3, pmod(-7, 3), 1 / 0, 5 % 0, 2 + 3 * 4;
SELECT id / 2, id * 1.5, id + 0.5D, -id FROM emps ORDER BY id;
SELECT salary * 2, salary + 0.125, salary - id FROM emps ORDER BY id;
SELECT round(2.5D), round(-2.5D), bround(2.5D), round(1234.567D, -2), round(rating, 1) FROM emps ORDER BY id;
SELECT floor(rating), ceil(rating), abs(-id), sign(rating) FROM emps ORDER BY id;
SELECT pow(2, 10), sqrt(16), sqrt(2), exp(1), ln(0), log10(1000), log2(8), log(2, 32);
SELECT 5 & 3, 5 | 3, 5 ^ 3, ~5, shiftleft(1, 4), shiftright(-16, 2);
SELECT hex(255), bin(5), factorial(5), greatest(1, 5, 3), least(4, 2);
SELECT 1Y + 1Y, 1S + 1, 1 + 1L, 2147483648, '3' + 4, '1.5' * 2;

-- Casts and comparisons
SELECT CAST(word AS INT) FROM texts ORDER BY id;
SELECT CAST(word AS BIGINT) FROM texts ORDER BY id;
SELECT CAST(word AS DOUBLE) FROM texts WHERE id <> 8 ORDER BY id;
SELECT CAST(word AS DECIMAL(5,1)) FROM texts ORDER BY id;
SELECT CAST(3.99 AS INT), CAST(-3.99D AS INT), CAST(true AS INT), CAST(0 AS BOOLEAN);
SELECT CAST(1e10 AS STRING), CAST(1.5D AS STRING), CAST(100D AS STRING), CAST(0.00001D AS STRING);
SELECT CAST(seen AS STRING), CAST(hired AS STRING), CAST(seen AS DATE) FROM emps ORDER BY id;
SELECT CAST('2024-02-29' AS DATE), CAST('soon' AS DATE), CAST('2024-01-02 03:04:05' AS TIMESTAMP);
SELECT '10' > 9, '10' > '9', NULL = NULL, NULL <=> NULL, 1 <=> NULL, 1 == 1, 1 != 2;
SELECT id FROM emps WHERE hired >= '2020-02-01' ORDER BY id;
SELECT id IN (1, NULL), id NOT IN (1, 2), id BETWEEN 2 AND 4 FROM emps ORDER BY id;

-- Conditions
SELECT if(dept = 10, 'a', 'b'), coalesce(name, 'none'), nvl(dept, 0), nullif(dept, 10) FROM emps ORDER BY id;
SELECT CASE dept WHEN 10 THEN 'ten' ELSE 'other' END, CASE WHEN rating > 4 THEN 1 END FROM emps ORDER BY id;
SELECT coalesce(rating, id), if(id > 2, id, 'small'), isnull(name), isnotnull(name) FROM emps ORDER BY id;

-- Text
SELECT concat(name, '!', id), concat_ws('-', name, 'x'), name || '?' FROM emps ORDER BY id;
SELECT upper(name), lower(name), length(name), reverse(name), initcap(name) FROM emps ORDER BY id;
SELECT substr('querybeat', 0, 3), substr('querybeat', -4), substr('querybeat', 3, 100), substr('abc', 5), substr('abc', 2, -1);
SELECT instr('banana', 'na'), locate('na', 'banana', 4), instr('a', 'z'), find_in_set('b', 'a,b');
SELECT lpad('7', 3, '0'), rpad('abcd', 2, '-'), trim('  a '), ltrim(' a '), rtrim(' a '), repeat('ab', 2), space(2);
SELECT split('a,b,,', ','), split('a1b22c', '\\d+')[2], split('a.b', '\\.')[5];
SELECT regexp_extract('id=42;x', 'id=(\\d+)', 1), regexp_extract('none', '(\\d)', 1), regexp_replace('a1b2', '(\\d)', '<$1>');
SELECT name LIKE 'A%', name LIKE '_o', name RLIKE 'e+$', 'a%' LIKE 'a\\%' FROM emps ORDER BY id;
SELECT translate('abc', 'ab', 'x'), replace('aXa', 'X', '-'), substring_index('a.b.c', '.', 2), levenshtein('kit', 'sit');
SELECT md5('é'), sha1('a'), sha2('a', 256), base64(encode('hi', 'UTF-8')), ascii('A'), hex('ab');
SELECT format_number(1234567.891D, 2), printf('%05d %s', 42, 'x');
SELECT parse_url('https://example.com/a/b?x=1&y=2#top', 'HOST'), parse_url('https://example.com/a?x=1&y=2', 'QUERY', 'y');
SELECT 'it\'s', "double", 'tab\there', 'a' 'b', '\u00e9';

-- Dates
SELECT date_add(hired, 30), date_sub(hired, 1), datediff(hired, '2020-01-01') FROM emps ORDER BY id;
SELECT date_add('2024-02-28 23:00:00', 1), to_date('2024-02-28 23:00:00'), CAST(last_day('2024-02-03') AS STRING), CAST(next_day('2024-02-03', 'MO') AS STRING);
SELECT year(seen), quarter(seen), month(seen), day(seen), hour(seen), minute(seen), second(seen) FROM emps ORDER BY id;
SELECT weekofyear(hired), dayofweek(hired), extract(year FROM hired) FROM emps ORDER BY id;
SELECT date_format(seen, 'yyyy/MM/dd HH:mm:ss.SSS'), date_format(seen, 'EEE, d MMM yy h a'), date_format(seen, "yyyy'T'D") FROM emps ORDER BY id;
SELECT unix_timestamp(seen), unix_timestamp('2024-01-02 03:04:05'), unix_timestamp('02/01/2024', 'dd/MM/yyyy') FROM emps ORDER BY id;
SELECT from_unixtime(86400), from_unixtime(1700000000, 'yyyyMMdd');
SELECT from_utc_timestamp(seen, 'America/New_York'), to_utc_timestamp(seen, 'Asia/Kolkata') FROM emps ORDER BY id;
SELECT months_between('2024-03-31', '2024-02-29'), months_between('2024-03-15', '2024-01-10');
SELECT CAST(add_months('2024-01-31', 1) AS STRING), CAST(trunc('2024-05-17', 'MM') AS STRING), CAST(trunc('2024-05-17', 'YEAR') AS STRING);
SELECT seen + INTERVAL '90' MINUTE, seen - INTERVAL '1' DAY, hired + INTERVAL '1' MONTH FROM emps ORDER BY id;

-- Arrays, maps, structs and JSON
SELECT tags[0], tags[9], size(tags), sort_array(tags), tags IS NOT NULL AND array_contains(tags, 'a') FROM posts ORDER BY id;
SELECT votes['up'], votes['none'], size(votes) FROM posts ORDER BY id;
SELECT map_keys(votes), map_values(votes) FROM posts WHERE id < 3 ORDER BY id;
SELECT author.name, author.age, author, votes, tags FROM posts ORDER BY id;
SELECT str_to_map('a:1,b:2')['b'], concat_ws('|', array('x', 'y')), struct(1, 'a').col2;
SELECT get_json_object(body, '$.a.b[1]'), get_json_object(body, '$.a'), get_json_object(body, '$.ok'), get_json_object(body, '$.none') FROM posts ORDER BY id;
SELECT get_json_object(body, '$.items[*].n'), get_json_object(body, '$.a.b[2]') FROM posts ORDER BY id;
SELECT id, tag FROM posts LATERAL VIEW explode(tags) t AS tag ORDER BY id, tag;
SELECT id, tag FROM posts LATERAL VIEW OUTER explode(tags) t AS tag ORDER BY id, tag;
SELECT id, place, tag FROM posts LATERAL VIEW posexplode(tags) t AS place, tag ORDER BY id, place;
SELECT id, kind, n FROM posts LATERAL VIEW explode(votes) t AS kind, n ORDER BY id, kind;
SELECT id, ok, spaced FROM posts LATERAL VIEW json_tuple(body, 'ok', 'a b') t AS ok, spaced ORDER BY id;
SELECT explode(array(3, 4)) AS n ORDER BY n;

-- Aggregates and windows
SELECT count(*), count(name), count(DISTINCT dept), sum(id), avg(id), min(name), max(hired) FROM emps;
SELECT dept, sum(salary), avg(salary), sum(rating) FROM emps GROUP BY dept ORDER BY dept;
SELECT sum(id), count(id), max(id) FROM emps WHERE id > 99;
SELECT stddev_pop(rating), stddev_samp(rating), var_pop(id), corr(id, rating), percentile(id, 0.5) FROM emps;
SELECT dept, sort_array(collect_list(name)), size(collect_set(rating)) FROM emps GROUP BY dept ORDER BY dept DESC;
SELECT dept, count(*) AS n FROM emps GROUP BY dept HAVING count(*) > 1 ORDER BY dept;
SELECT dept, rating, count(*) AS n FROM emps GROUP BY dept, rating WITH ROLLUP ORDER BY dept, rating, n;
SELECT dept, rating, count(*) AS n FROM emps GROUP BY dept, rating GROUPING SETS ((dept), (rating)) ORDER BY dept, rating, n;
SELECT row_number() OVER w, rank() OVER w, dense_rank() OVER w, id FROM (SELECT id, id % 5 AS r FROM emps) e WINDOW w AS (ORDER BY r) ORDER BY id;
SELECT lag(name) OVER (ORDER BY id), lead(id, 2, -1) OVER (ORDER BY id), ntile(2) OVER (ORDER BY id) FROM emps ORDER BY id;
SELECT sum(id) OVER (PARTITION BY dept ORDER BY id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW), first_value(id) OVER (ORDER BY rating, id) FROM emps ORDER BY id;

-- Joins, subqueries and order
SELECT name FROM emps ORDER BY name;
SELECT rating FROM emps ORDER BY rating DESC LIMIT 4;
SELECT e.id, d.title FROM emps e FULL JOIN depts d ON e.dept = d.dept ORDER BY e.id, d.title;
SELECT title FROM depts d LEFT SEMI JOIN emps e ON e.dept = d.dept ORDER BY title;
SELECT title FROM depts d WHERE NOT EXISTS (SELECT 1 FROM emps e WHERE e.dept = d.dept);
SELECT count(*) FROM depts WHERE dept NOT IN (SELECT dept FROM emps);
WITH paid AS (SELECT * FROM emps WHERE salary > (SELECT avg(salary) FROM emps)) SELECT `id` FROM paid ORDER BY 1;
SELECT * FROM (SELECT dept FROM emps UNION SELECT dept FROM depts) u ORDER BY dept;
SELECT * FROM (SELECT dept FROM depts EXCEPT SELECT dept FROM emps) u;
SELECT * FROM (SELECT 1 AS n UNION ALL SELECT 2.5D) u ORDER BY n;

-- Writes
CREATE TABLE log (n INT) PARTITIONED BY (day STRING) STORED AS PARQUET;
INSERT INTO log PARTITION (day = 'mon') VALUES (1), (2);
INSERT INTO log PARTITION (day) SELECT id, if(id < 3, 'tue', 'wed') FROM emps;
INSERT OVERWRITE TABLE log PARTITION (day) SELECT 9, 'tue';
SELECT * FROM log ORDER BY day, n;
FROM emps INSERT OVERWRITE TABLE log PARTITION (day = 'mon') SELECT max(id) INSERT INTO depts SELECT id, name WHERE id = 1;
ALTER TABLE log DROP PARTITION (day = 'wed');
SHOW PARTITIONS log;
SELECT n, day, (SELECT count(*) FROM depts) FROM log ORDER BY day, n;

-- query
SELECT 1 UNION ALL SELECT 1 UNION SELECT 2 INTERSECT SELECT 2 MINUS SELECT 3
SELECT whole, price, wide, big, price, single, tiny, padded, big FROM samples WHERE id = 5 UNION ALL SELECT price, whole, price, wide, big, price, wide, word, price FROM samples WHERE id = 5
SELECT price, padded, bounded, CAST(price AS DECIMAL(6,1)), CAST(price AS DECIMAL(38,0)) FROM samples WHERE id = 3 UNION ALL SELECT CAST(price AS DECIMAL(9,5)), CAST(word AS CHAR(8)), padded, price, wide FROM samples WHERE id = 4
SELECT NULL a, 1 b UNION ALL SELECT NULL, 2
SELECT counts, pair FROM samples WHERE id < 3 UNION SELECT counts, pair FROM samples WHERE id < 4
SELECT true UNION ALL SELECT 1
SELECT 1, 2 UNION ALL SELECT 1

-- query
SELECT * FROM teams LATERAL VIEW explode(map(1,team)) t LATERAL VIEW OUTER explode(array()) u WHERE team = 1
SELECT * FROM teams LATERAL VIEW explode(array(1)) t AS team WHERE title = 'web'
SELECT explode(collect_list(id)) FROM staff WHERE id < 3
SELECT posexplode(array('a', NULL))
SELECT json_tuple('{"a":1.50,"b":1e2,"c":[1.0, {"x": null}],"d":null,"e":true,"a b":"x\\ty","f":1,"f":2,"g":12345678901234567890}', 'a','b','c','d','e','a b','f','g', '')
SELECT parse_url_tuple('http://me@example.com:80/p?k=1&x=2#top', 'HOST', 'QUERY:x', 'query', 'AUTHORITY')
SELECT stack(1, *) FROM teams
SELECT explode(array(CAST('a' AS CHAR(3)), CAST('b' AS CHAR(3))))
SELECT id, t.* FROM samples LATERAL VIEW OUTER inline(array(struct(price, padded))) t
SELECT stack(3, 1, 2)
SELECT stack(2, NULL, 1, NULL, 2)
SELECT replicate_rows(2L, 'a', array(1))
SELECT inline(array(named_struct('a',1,'B','x'), NULL))
SELECT c, count(*) FROM samples LATERAL VIEW explode(counts) t AS c GROUP BY c
FROM teams LATERAL VIEW explode(array(team, 4)) v AS c JOIN staff s ON s.team = c SELECT s.id, title
SELECT explode(array(1)) + 1
SELECT c FROM staff LATERAL VIEW explode(collect_list(id)) t AS c
-- ordered
SELECT explode(counts) c FROM samples WHERE id < 3 ORDER BY c DESC LIMIT 2
SELECT explode(counts) c FROM samples WHERE id < 3 ORDER BY -c

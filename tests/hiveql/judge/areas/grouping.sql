-- query
SELECT team, count(*) FROM staff GROUP BY team GROUPING SETS ((team), (team))
SELECT team, count(*), grouping__id, grouping(team) FROM staff GROUP BY team GROUPING SETS ((team),(team),(),())
SELECT count(*), sum(id), grouping__id FROM nothing GROUP BY name WITH ROLLUP
SELECT count(*) FROM nothing GROUP BY 'a'
SELECT count(*) FROM staff GROUP BY 1
SELECT count(*), 5 FROM staff GROUP BY ()
SELECT team, grade, count(*), grouping__id FROM staff WHERE id < 3 GROUP BY team, grade GROUPING SETS (grade, ())
SELECT team, count(*), grouping__id FROM staff WHERE id < 3 GROUP BY ROLLUP(team, team)
SELECT 'k', team, count(*), grouping__id FROM staff WHERE id < 3 GROUP BY 'k', team WITH CUBE
SELECT team + 1 AS team, count(*) AS id FROM staff GROUP BY team HAVING team > 2 AND id > 0
SELECT team + 1 AS team, count(*) FROM staff GROUP BY team + 1 HAVING team + 1 > 3
SELECT max(pay) AS pay, team FROM staff GROUP BY team HAVING pay > 90
SELECT pay > 90, count(*) FROM staff GROUP BY ROLLUP(pay > 90)
SELECT 1 FROM staff HAVING count(*) > 7
SELECT team, count(team), sum(team), grouping__id FROM staff WHERE id < 3 GROUP BY team, team + 1 GROUPING SETS (team + 1, ())
SELECT team, rank() OVER (ORDER BY sum(pay)) AS r FROM staff GROUP BY team
-- query: refused in our words
SELECT name, count(*) FROM staff
SELECT * FROM staff GROUP BY team
SELECT (team + 1) * team FROM staff GROUP BY team + 1
SELECT team FROM staff GROUP BY team HAVING pay > 1
SELECT team FROM staff GROUP BY team ORDER BY pay
SELECT team, sum(pay) OVER () FROM staff GROUP BY team
SELECT id FROM staff HAVING id > 7
SELECT id FROM staff WHERE max(pay) > 1
SELECT id FROM staff WHERE rank() OVER (ORDER BY id) = 1
SELECT count(*) FROM staff GROUP BY max(id)
SELECT max(count(*)) FROM staff GROUP BY team
SELECT max(rank() OVER (ORDER BY id)) FROM staff
SELECT grouping(pay) FROM staff GROUP BY team WITH ROLLUP

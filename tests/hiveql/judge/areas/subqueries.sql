-- query
SELECT id, id IN (SELECT team FROM teams), id > ALL (SELECT id FROM nothing), id > ANY (SELECT team FROM teams), id <> ALL (SELECT team FROM teams), (SELECT max(team) FROM teams), EXISTS (SELECT 1 FROM nothing) FROM staff WHERE id IN (1,4,9)
SELECT id FROM staff s WHERE id = (SELECT team FROM teams)
SELECT id FROM staff WHERE 5 NOT IN (SELECT 'x')
SELECT id, array_remove(array(1, 5, id), (SELECT max(team) FROM teams)), array_except(array(id), array((SELECT min(team) FROM teams))) FROM staff
SELECT team, (SELECT max(title) FROM teams t WHERE t.budget > s.pay) FROM staff s GROUP BY team
SELECT id FROM staff s WHERE team IN (SELECT team FROM teams UNION ALL SELECT 4)
SELECT id FROM staff s WHERE EXISTS (SELECT 1 FROM teams t WHERE t.team = s.team AND EXISTS (SELECT 1 FROM sales x WHERE x.seller = t.team))
SELECT id FROM staff s WHERE team IN (SELECT first_value(team) OVER (PARTITION BY title ORDER BY budget) FROM teams)
SELECT id FROM staff WHERE id IN (SELECT team, title FROM teams)
SELECT id, (SELECT count(t.budget) FROM (SELECT id AS team, amount AS budget FROM nothing) t WHERE t.team = s.team) IS NULL, (SELECT count(*) FROM teams t WHERE t.budget <> s.pay) FROM staff s

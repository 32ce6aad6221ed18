-- query
SELECT * FROM staff s JOIN teams t ON s.team = t.team WHERE id = 1
SELECT * FROM teams a, teams b, teams c WHERE a.team = 1 AND b.team = 1 AND c.team = 1
SELECT * FROM staff s FULL JOIN teams t USING (team) WHERE id = 7 OR title = 'empty'
SELECT title FROM staff NATURAL JOIN teams WHERE id = 1
SELECT s.id FROM staff s JOIN teams t ON max(s.team) = t.team
SELECT team FROM staff s JOIN teams t ON s.team = t.team
SELECT t.title FROM staff s LEFT SEMI JOIN teams t ON s.team = t.team

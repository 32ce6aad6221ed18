SELECT id, row_number() OVER w AS w1, rank() OVER w AS w2, dense_rank() OVER w AS w3,
    percent_rank() OVER w AS w4, cume_dist() OVER w AS w5, ntile(2) OVER w AS w6,
    lag(grade, 1, 'xyz') OVER w AS w7, lead(id, 1, 2.7) OVER w AS w8,
    first_value(pay, true) OVER w AS w9, last_value(name) IGNORE NULLS OVER w AS w10,
    percentile_approx(pay, 0.7) OVER w AS w11, count(DISTINCT grade) OVER w AS w12,
    sum(name) OVER (w ROWS 1 PRECEDING) AS w13, stddev(pay) OVER w AS w14
FROM staff WINDOW w AS (DISTRIBUTE BY team SORT BY id DESC);
SELECT id, sum(id) OVER (ORDER BY tiny RANGE BETWEEN 5 PRECEDING AND 1 PRECEDING) AS w1,
    sum(id) OVER (ORDER BY tiny RANGE BETWEEN 1 FOLLOWING AND 5 FOLLOWING) AS w2,
    sum(id) OVER (ORDER BY price DESC RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING) AS w3,
    sum(id) OVER (ORDER BY single RANGE BETWEEN 1 FOLLOWING AND 3 FOLLOWING) AS w4,
    sum(id) OVER (ORDER BY moment RANGE BETWEEN 1 PRECEDING AND 100 FOLLOWING) AS w5,
    sum(id) OVER (ORDER BY day_of DESC RANGE 30 PRECEDING) AS w6
FROM samples;
SELECT id, rank() OVER (ORDER BY team) AS w1, row_number() OVER (ORDER BY (team, id)) AS w2,
    count(*) OVER (ORDER BY nvl(name, '') RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING) AS w3,
    count(*) OVER (ORDER BY nvl(name, '') RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS w4,
    count(DISTINCT team, grade) OVER () AS w5
FROM staff;
SELECT item, sum(sum(amount)) OVER (ORDER BY item) AS w1, avg(avg(amount)) OVER () AS w2,
    rank() OVER (ORDER BY stddev(units), item) AS w3
FROM sales GROUP BY item;
SELECT id, sum(id) OVER (ORDER BY id ROWS BETWEEN 1 FOLLOWING AND 1 PRECEDING) AS w1 FROM staff;
SELECT id, sum(id) OVER (ORDER BY id, team RANGE 1 PRECEDING) AS w1 FROM staff;
SELECT min(place) AS w1, max(place) AS w2, count(DISTINCT place) AS w3, max(half) AS w4
FROM (
    SELECT row_number() OVER (ORDER BY rand()) AS place,
        ntile(2) OVER (PARTITION BY team ORDER BY rand()) AS half
    FROM staff
) AS shuffled;
SELECT team, rank() OVER (ORDER BY percentile(id, 0.5)) AS w1,
    count(*) OVER (PARTITION BY width_bucket(team, 0, 4, team)) AS w2
FROM staff GROUP BY team;
SELECT id, avg(price) OVER (w RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING) AS w1
FROM samples WINDOW w AS (ORDER BY few);

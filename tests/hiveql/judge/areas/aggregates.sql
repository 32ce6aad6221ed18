SELECT sum('a') AS a1, sum(word) AS a2, avg(word) AS a3, sum(moment) AS a4, avg(moment) AS a5,
    sum(wide) AS a6, avg(CAST(price AS DECIMAL(26,0))) AS a7,
    sum(CAST(90000000000000000000000000000000000000BD AS DECIMAL(38,0))) AS a8,
    max(array(1, few)) AS a9, min(array(1, few)) AS a10, max(pair) AS a11, max(padded) AS a12,
    collect_set(few) AS a13, collect_list(few) AS a14, count(scores) AS a15
FROM samples;
SELECT count(DISTINCT few, flag) AS a1, sum(DISTINCT bounded) AS a2, avg(DISTINCT price) AS a3,
    sum(DISTINCT wide) AS a4
FROM samples WHERE id <> 5;
SELECT team, variance(pay) AS a1, var_pop(id) AS a2, var_samp(pay) AS a3, std(pay) AS a4,
    stddev(id) AS a5, stddev_pop(id) AS a6, stddev_samp(pay) AS a7, covar_pop(id, pay) AS a8,
    covar_samp(id, pay) AS a9, corr(id, pay) AS a10, regr_slope(pay, id) AS a11,
    regr_intercept(pay, id) AS a12, regr_r2(pay, id) AS a13, regr_count(pay, id) AS a14,
    regr_sxx(pay, id) AS a15, regr_syy(pay, id) AS a16, regr_sxy(pay, id) AS a17,
    regr_avgx(pay, CAST(id AS DECIMAL(3,1))) AS a18, regr_avgy(pay, id) AS a19,
    approx_distinct(grade) AS a20
FROM staff GROUP BY team;
SELECT flag, percentile(few, 0.3) AS a1, percentile(few, array(0.25, 0.5)) AS a2,
    percentile_approx(price, 0.5) AS a3, percentile_approx(few, array(0.25, 0.9), 100) AS a4,
    percentile_cont(price, 0.5) AS a5, percentile_disc(few, 0.5) AS a6,
    percentile_cont(0.0) WITHIN GROUP (ORDER BY few DESC) AS a7,
    percentile_disc(0.3) WITHIN GROUP (ORDER BY price DESC) AS a8,
    rank(2) WITHIN GROUP (ORDER BY few) AS a9,
    dense_rank(2) WITHIN GROUP (ORDER BY few DESC) AS a10,
    percent_rank('b', 1) WITHIN GROUP (ORDER BY word NULLS LAST, few) AS a11,
    cume_dist(1) WITHIN GROUP (ORDER BY few DESC NULLS FIRST) AS a12
FROM samples GROUP BY flag;
SELECT count(*) AS a1, sum(amount) AS a2, avg(amount) AS a3, sum(name) AS a4, stddev(id) AS a5,
    collect_set(name) AS a6, percentile_approx(id, 0.5) AS a7, regr_count(id, id) AS a8
FROM nothing;
SELECT team, grade, grouping(team) AS a1, grouping(grade, team) AS a2, grouping__id
FROM staff GROUP BY team, grade WITH CUBE;
SELECT percentile(id, -0.5) AS a1 FROM staff;
SELECT count(*) AS n, percentile_approx(whole, 0.4, 3) AS a1 FROM samples;
SELECT min(id) AS id, dense_rank(2.5) WITHIN GROUP (ORDER BY real_number) AS a1
FROM samples WHERE id IN (1, 2, 4, 7, 14);

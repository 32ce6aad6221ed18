-- Literals
SELECT 2 days, 1 year, '3' hours, (2) months, -1.5 seconds, '1-2' year to month
SELECT (1 + 1) day, 2 weeks, 3 `days`, 4 AS hours, count(1) months FROM teams
INTERVAL (few) DAY
INTERVAL (price) SECOND
INTERVAL '1e2' SECOND
INTERVAL '-1 2:3:4.5' DAY TO SECOND
INTERVAL (id || '-3') YEAR TO MONTH
INTERVAL 1.5 DAY
interval_year_month(array('1-2', ' -0-11 ', '1-12', 'x')[id % 4])
interval_day_time(array('1 2:3:4', '-0 0:0:99.5', '1 24:0:0', '1 2:3')[id % 4])
-- Fields
array(year(INTERVAL (small) MONTH), EXTRACT(month FROM INTERVAL (small) MONTH))
array(day(day_of - moment), hour(day_of - moment), minute(day_of - moment), second(day_of - moment))
year(1 day)
-- Arithmetic
day_of + INTERVAL (few) MONTH
day_of - 1 day + (2) hours
moment - TIMESTAMP '2000-01-01 00:00:00.25'
day_of - id
DATE '1500-01-31' + 1 month
INTERVAL 1 DAY - INTERVAL (id) HOUR > 20 hours
SELECT hired - DATE '2020-01-01' AS gap, count(*) FROM staff GROUP BY hired - DATE '2020-01-01'
greatest(DATE '2021-01-01' - DATE '2021-01-03', INTERVAL (-100 * id) HOUR)

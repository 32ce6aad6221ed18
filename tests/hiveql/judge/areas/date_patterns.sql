-- Printing
date_format('2020-03-04 10', 'dd')
date_format(moment, "yyyy-MM-dd'T'HH:mm:ss.SSSXXX")
date_format(moment, 'u YYYY ww W e F QQQ qqqq LLL EEEEE G')
date_format(moment, 'h K k a A n N g [VV] zzzz O xxx')
array(date_format(day_of, 'yyyy-MM-ddTHH'), date_format(day_of, 'aa'), date_format(day_of, ''))
date_format(day_of, CAST(NULL AS STRING))
from_unixtime(big % 4000000000000, 'yyyy/MM/dd yy')
from_unixtime(0, 'T')
add_months(moment, 1, 'u F ddd S MMMMM aa [#]')
-- Reading
unix_timestamp(array('2020-02-30', '2020-02-32', '2020-2-3', '2020-02-03 ')[id % 4], 'yyyy-MM-dd')
to_unix_timestamp(CAST(whole AS STRING), 'yyyyMMdd')
unix_timestamp(array('3/feb/69 12:05 AM', '31/Dec/20 01:00 pm')[id % 2], 'd/MMM/yy hh:mm a')
unix_timestamp(array('2020-02-03 24:00', '2020-02-03 24:01', '2020-02-03')[id % 3], 'yyyy-MM-dd[ HH:mm]')
unix_timestamp(array('Mon 2020-034', 'Tue 2020-034', 'Sat 2021-366')[id % 3], 'EEE uuuu-DDD')
unix_timestamp('2020-07-03T10:00' || array('Z', '-03:30', '+0100')[id % 3], "yyyy-MM-dd'T'HH:mmXXX")
unix_timestamp('2020-07-03 10 ' || array('PST', 'utc', 'GMT+08:00', 'Asia/Tokyo')[id % 4], 'yyyy-MM-dd HH z')
array(unix_timestamp('2020-02', 'yyyy-MM'), unix_timestamp('2020-02-03', 'YYYY-MM-dd'), unix_timestamp('2020-02-03 04', 'yyyy-MM-dd hh'))
unix_timestamp('2020-02-03 04:05:06', 'yyyy-mm-dd HH:mm:ss')
-- In the clauses of a query
SELECT date_format(hired, 'yyyy-MM'), date_format(max(hired), 'Q') FROM staff GROUP BY date_format(hired, 'yyyy-MM')
SELECT id, unix_timestamp(max(dt) OVER (PARTITION BY seller), 'yyyy-MM-dd') FROM sales

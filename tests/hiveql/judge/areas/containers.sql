-- expression
map(coalesce(if(id % 2 = 0, padded, NULL), CAST('ab' AS CHAR(5))), id)
map('a', 1, 'b', 3, 'a', 4)
map('a', 1, word, 2, 'b', id)['a']
map(few, 1)
map()
array()
array()[0]
array(NULL)[0]
array(1, 'a')
array(1, 2.5)
map(1, NULL)[1]
struct(NULL, 1)
struct(NULL).col1
named_struct('Ab', 1)
map_keys(scores)
map_values(scores)
size(scores)
index(counts, 1)
array(1, 2)[2147483647]
array(pair).n
array_contains(counts, 3)
array_min(counts)
array_max(counts)
array_distinct(counts)
array_remove(counts, few)
array_union(counts, array(3, NULL))
array_intersect(counts, array(3, NULL))
array_except(counts, array(3, NULL))
array_slice(counts, 1, 2)
array_join(counts, '-')
array_join(array(flag, NULL), '-', 'none')
array_join(array(price), '-')
sort_array(array(few, id, NULL))
sort_array(array(array(id, NULL), array(id, few), array(few)))
sort_array_by(array(struct(few, 1), struct(2, 2), struct(few, 3)), 'col1', 'DESC')
array(CAST('a' AS CHAR(5)), padded)[0]
array_remove(array(real_number), real_number)

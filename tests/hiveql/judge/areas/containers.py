"""Arrays, maps and structs."""

import re
from dataclasses import replace

from tests.hiveql.judge.phrases import listed_beside, phrase
from tests.hiveql.judge.probes import SCALARS, Probe
from tests.hiveql.judge.verdicts import Known

PER_SEED = 250
RECORDED = 60
PINNED = listed_beside(__file__)


def _has_null_key(trial):
    """A DuckDB map cannot hold one."""
    rows = [hive for _, hive, _ in trial.differing_rows()]
    is_printed = all("{null:" in str(row) or ",null:" in str(row) for row in rows)
    is_taken_apart = trial.probe.sql.startswith(("size(map(", "map_keys(map(", "map_values(map("))
    return trial.hive.types == trial.ours.types and bool(rows) and (is_printed or is_taken_apart)


def _is_one_null(trial):
    """Between Hive's tasks, rows travel as text, where `[null]` is spelled as NULL is."""
    rows = [[None if cell == "[null]" else cell for cell in row] for row in trial.ours.rows]
    return not replace(trial, ours=replace(trial.ours, rows=rows)).differences()


def _holds_a_folded_char(trial):
    """Beside a constant, the CHAR that coalesce() chooses is an unpadded string to Hive."""
    if not re.search(r"coalesce\(.*CAST\('[^']*' AS CHAR", trial.probe.sql):
        return False
    hive, ours = (re.sub(' +"', '"', str(answer.rows)) for answer in (trial.hive, trial.ours))
    return trial.hive.types == trial.ours.types and hive == ours


KNOWN = [
    Known("NULL in a map or array", lambda trial: _has_null_key(trial) or _is_one_null(trial)),
    Known("Constants that Hive's planner folds", _holds_a_folded_char),
]

# {same} is a value of one type throughout a probe.
GRAMMAR = {
    "expression": [
        *("{array}", "{array}", "{array}", "{map}", "{struct}", "{structs}", "{other}"),
        *("{array}[{place}]", "index({array}, {place})", "{map}[{same}]", "size({array})"),
        *("size({map})", "map_keys({map})", "map_values({map})", "scores[{name}]"),
        *("array_contains({array}, {same})", "array_min({array})", "array_max({array})"),
        *("array_join({array}, {separator})", "array_join({array}, '-', {separator})"),
        *("{struct}.a", "{structs}.b", "{structs}[{place}].a", "sort_array({structs})"),
        *("array({any}, {any})", "map({any}, {any}, {any}, {any})", "struct({any}, {any})"),
        "sort_array(array({array}, {array}, {array}))",
        "sort_array(array(map(1, {same}), map(1, {same}, 0, {same}), map(1, {same})))",
    ],
    "array": [
        *("{plain}", "{plain}", "{plain}", "{plain}", "sort_array({plain})"),
        *("array_distinct({array})", "array_remove({array}, {same})"),
        "array_slice({array}, {start}, {start})",
        "{combine}({plain}, {array})",
    ],
    "plain": [
        *("array({same})", "array({same}, {same}, NULL, {same})", "array({same}, {same})"),
        "if(id % 3 = 0, NULL, array({same}, {same}, {same}))",
    ],
    "combine": ["array_union", "array_intersect", "array_except"],
    "map": ["map({key}, {any})", "map({key}, 1, {key}, few, {key}, 3)"],
    "key": ["{same}", *["coalesce({same}, {constant})"] * 5],
    "struct": ["named_struct('a', {same}, 'B', {any})"],
    "structs": ["{rows}", "sort_array_by({rows}, {fields})"],
    "rows": ["array({row}, {row}, {row})"],
    "row": ["named_struct('a', {same}, 'b', {place})"],
    "fields": ["'a'", "'b', 'A'", "'a', 'DESC'", "'a', 'b', 'asc'", "'b', 'desc'"],
    "other": [
        *("size({stored})", "map_keys(scores)", "map_values(scores)", "counts[{place}]"),
        *("array_distinct(words)", "{combine}(counts, array(3, few))", "array_max(words)"),
        *("array_join(words, {separator})", "array_contains(counts, few)", "array(pair).s"),
        *("array_remove(counts, few)", "array_slice(counts, {start}, {start})", "size(NULL)"),
        *("array({stored})", "struct({stored}).col1", "map(id, {stored})[{place}]"),
    ],
    "stored": ["counts", "words", "scores"],
    "place": ["0", "1", "2", "-1", "9", "few", "id % 3", "tiny"],
    "start": ["0", "1", "2", "5", "id % 3"],
    "name": ["'a'", "'b'", "'A'", "word", "padded", "bounded"],
    "separator": ["','", "''", "' and '"],
}


def probe(draw):
    kind = draw.choice(SCALARS)
    column = draw.column(kind)
    same = [column, column, f"if(id % 2 = 0, {column}, NULL)"]
    if kind not in ("decimal", "varchar", "char"):  # Their literals have other sizes.
        same += [draw.literal(kind), draw.literal(kind)]
    operands = {
        "same": same,
        "constant": [draw.literal(kind)],
        "any": [draw.operand() for _ in range(3)],
    }
    return Probe(phrase(draw, GRAMMAR | operands, "expression"))

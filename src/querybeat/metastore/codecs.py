"""The model values that the metastore keeps as JSON."""

import sys
from dataclasses import replace
from typing import TypeVar

from querybeat.metastore.db.columns import Codec
from querybeat.model.bookmark import Bookmark
from querybeat.model.definition import UNREADABLE, Definition, Job, Unreadable
from querybeat.model.inputs import InputReport
from querybeat.model.lock_wait import LockWait
from querybeat.model.report import RunReport
from querybeat.model.result import Result, Row
from querybeat.model.run import DoneMark, Rendered

J = TypeVar("J", bound=Job)

DEFINITION = Codec(Definition)
JOB = Codec(Job)
RENDERED = Codec(Rendered)
BOOKMARK = Codec(Bookmark)
DONE_MARK = Codec(DoneMark)
INPUTS = Codec(InputReport)
LOCK_WAIT = Codec(LockWait)
REPORT = Codec(RunReport)
RESULT = Codec(Result)
NAMES = Codec(tuple[str, ...])
ROWS = Codec(tuple[Row, ...])

_ROWS_AT_A_TIME = 1000
_BYTES_OF_A_BARE_JOB = 1200


def dump_result(result: Result) -> str:
    """In pieces, since no other thread runs during one. It must have columns."""
    rows, size = result.rows, _ROWS_AT_A_TIME
    pieces = (ROWS.dump(rows[start : start + size])[1:-1] for start in range(0, len(rows), size))
    the_rest = RESULT.dump(replace(result, rows=()))[1:-1]
    return f'{{{the_rest},"rows":[{",".join(pieces)}]}}'


def weight_of_job(arguments: tuple[str], _job: Job) -> int:
    """About the bytes of a stored job and its text. Measuring would take longer than loading."""
    [stored] = arguments
    return _BYTES_OF_A_BARE_JOB + 4 * sys.getsizeof(stored)


def load_or_unreadable(codec: Codec[J], stored: str) -> J | Unreadable:
    """One damaged row must not fail a query over many."""
    try:
        return codec.load(stored)
    except ValueError:
        return UNREADABLE

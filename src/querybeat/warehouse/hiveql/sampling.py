"""Translates TABLESAMPLE."""

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql import placement
from querybeat.warehouse.hiveql.expressions import translate
from querybeat.warehouse.hiveql.refusals import allow_only, unsupported
from querybeat.warehouse.hiveql.scope import Scope

_LARGEST_INT = 2**31 - 1


def clause(sample: exp.TableSample, scope: Scope) -> str:
    """What follows the table, in a subquery that keeps the sampled rows."""
    if sample.args.get("percent") or sample.args.get("method"):
        raise unsupported("TABLESAMPLE by percent, which picks blocks of files")
    if size := sample.args.get("size"):
        allow_only(sample, "size")
        if not size.is_int:
            raise unsupported("TABLESAMPLE by length, which picks blocks of files")
        return f"LIMIT {_number(size)}"
    allow_only(sample, "bucket_numerator", "bucket_denominator", "expressions")
    if scope.dialect is not Dialect.HIVE:
        raise unsupported(f"TABLESAMPLE by bucket in the {scope.dialect} dialect")
    bucket, buckets = (
        _number(sample.args.get(f"bucket_{n}")) for n in ("numerator", "denominator")
    )
    if not 1 <= bucket <= buckets:
        raise StatementFailed(f"TABLESAMPLE counts buckets from 1 to {buckets}, not {bucket}.")
    if not sample.expressions:
        raise StatementFailed("The table has no buckets, so TABLESAMPLE needs ON and a column.")
    hashed = exp.Anonymous(this="murmur_hash", expressions=[k.copy() for k in sample.expressions])
    placement.require_row_by_row(hashed, "TABLESAMPLE", scope)
    return f"WHERE ({translate(hashed, scope).sql} & {_LARGEST_INT}) % {buckets} = {bucket - 1}"


def _number(node: exp.Expr | None) -> int:
    if node is None or not node.is_int or not 0 <= node.to_py() <= _LARGEST_INT:
        raise StatementFailed("Write TABLESAMPLE (n ROWS) or (BUCKET x OUT OF y ON column).")
    return int(node.to_py())

"""What to say of a setting that the embedded engine does not honour."""

from fnmatch import fnmatchcase

from querybeat.warehouse.files.locations import NULL_PARTITION

# Those that change answers, or which statements fail, each with the value that holds here.
_FIXED = {
    "hive.autogen.columnalias.prefix.includefuncname": "false",
    "hive.autogen.columnalias.prefix.label": "_c",
    "hive.compat": "0.12",
    "hive.constraint.notnull.enforce": "true",
    "hive.datetime.formatter": "DATETIME",
    "hive.datetime.formatter.resolver.style": "SMART",
    "hive.ddl.output.format": "text",
    "hive.default.fileformat": "TextFile",
    "hive.default.fileformat.managed": "none",
    "hive.display.partition.cols.separately": "true",
    "hive.error.on.empty.partition": "false",
    "hive.exec.default.partition.name": NULL_PARTITION,
    "hive.external.table.purge.default": "false",
    "hive.int.timestamp.conversion.in.seconds": "false",
    "hive.lazysimple.extended_boolean_literal": "false",
    "hive.mapred.mode": "nonstrict",
    "hive.masking.algo": "sha256",
    "hive.merge.cardinality.check": "true",
    "hive.optimize.bi.enabled": "false",
    "hive.orderby.position.alias": "true",
    "hive.parquet.date.proleptic.gregorian.default": "false",
    "hive.parquet.timestamp.legacy.conversion.enabled": "true",
    "hive.parquet.timestamp.skip.conversion": "true",
    "hive.resultset.use.unique.column.names": "false",
    "hive.strict.checks.cartesian.product": "false",
    "hive.strict.checks.no.partition.filter": "false",
    "hive.strict.checks.orderby.no.limit": "false",
    "hive.support.quoted.identifiers": "column",
    "hive.table.parameters.default": "",
    "hive.typecheck.on.insert": "true",
    "hive.use.googleregex.engine": "false",
    "hive.groupby.position.alias": "true",
    "hive.groupby.orderby.position.alias": "true",
    "mapred.input.dir.recursive": "true",
    "mapreduce.input.fileinputformat.input.dir.recursive": "true",
    "spark.sql.ansi.enabled": "false",
    "spark.sql.caseSensitive": "false",
    "spark.sql.sources.partitionOverwriteMode": "dynamic",
}
# These may change answers whatever their value.
_PATTERNS = """
    hive.test.currenttimestamp hive.limit.optimize.enable orc.force.positional.evolution
    hive.orc.force.positional.evolution parquet.column.index.access textinputformat.record.delimiter
    spark.sql.legacy.* spark.sql.ansi.* spark.sql.decimalOperations.* spark.sql.parser.*
    spark.sql.storeAssignmentPolicy spark.sql.mapKeyDedupPolicy spark.sql.timestampType
    spark.sql.groupByOrdinal spark.sql.orderByOrdinal spark.sql.function.* spark.sql.*RebaseMode*
"""


def notice_for(key: str, value: str) -> str | None:
    """None if the value is what holds here anyway."""
    if key in _FIXED:
        if value.strip("'\"").lower() == _FIXED[key].lower():
            return None
        return (
            f"{key}={value} is not honoured, so results may differ from a cluster's. "
            f"The embedded engine always acts as with {key}={_FIXED[key]}."
        )
    if any(fnmatchcase(key, pattern) for pattern in _PATTERNS.split()):
        return f"{key} is not honoured, so results may differ from a cluster's."
    return f"{key} has no effect on the embedded engine."

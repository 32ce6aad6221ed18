"""The columns that JDBC's DatabaseMetaData prescribes for each catalog call."""

from collections.abc import Iterable, Mapping

from querybeat.model.result import Column, Result, Value

Layout = tuple[Column, ...]


def _layout(text: str) -> Layout:
    """Each word is a name, with its type after a colon unless that is `string`."""
    return tuple(Column(*word.split(":")) for word in text.split())


def filled(layout: Layout, entries: Iterable[Mapping[str, Value]] = ()) -> Result:
    """A column that an entry does not name is NULL."""
    rows = tuple(tuple(entry.get(column.name) for column in layout) for entry in entries)
    return Result(columns=layout, rows=rows)


CATALOGS = _layout("TABLE_CAT")
SCHEMAS = _layout("TABLE_SCHEM TABLE_CATALOG")
TABLE_TYPES = _layout("TABLE_TYPE")
TABLES = _layout(
    """TABLE_CAT TABLE_SCHEM TABLE_NAME TABLE_TYPE REMARKS TYPE_CAT TYPE_SCHEM TYPE_NAME
    SELF_REFERENCING_COL_NAME REF_GENERATION"""
)
COLUMNS = _layout(
    """TABLE_CAT TABLE_SCHEM TABLE_NAME COLUMN_NAME DATA_TYPE:int TYPE_NAME COLUMN_SIZE:int
    BUFFER_LENGTH:tinyint DECIMAL_DIGITS:int NUM_PREC_RADIX:int NULLABLE:int REMARKS COLUMN_DEF
    SQL_DATA_TYPE:int SQL_DATETIME_SUB:int CHAR_OCTET_LENGTH:int ORDINAL_POSITION:int IS_NULLABLE
    SCOPE_CATALOG SCOPE_SCHEMA SCOPE_TABLE SOURCE_DATA_TYPE:smallint IS_AUTO_INCREMENT"""
)
FUNCTIONS = _layout(
    "FUNCTION_CAT FUNCTION_SCHEM FUNCTION_NAME REMARKS FUNCTION_TYPE:int SPECIFIC_NAME"
)
TYPE_INFO = _layout(
    """TYPE_NAME DATA_TYPE:int PRECISION:int LITERAL_PREFIX LITERAL_SUFFIX CREATE_PARAMS
    NULLABLE:smallint CASE_SENSITIVE:boolean SEARCHABLE:smallint UNSIGNED_ATTRIBUTE:boolean
    FIXED_PREC_SCALE:boolean AUTO_INCREMENT:boolean LOCAL_TYPE_NAME MINIMUM_SCALE:smallint
    MAXIMUM_SCALE:smallint SQL_DATA_TYPE:int SQL_DATETIME_SUB:int NUM_PREC_RADIX:int"""
)
PRIMARY_KEYS = _layout("TABLE_CAT TABLE_SCHEM TABLE_NAME COLUMN_NAME KEY_SEQ:int PK_NAME")
CROSS_REFERENCE = _layout(
    """PKTABLE_CAT PKTABLE_SCHEM PKTABLE_NAME PKCOLUMN_NAME FKTABLE_CAT FKTABLE_SCHEM FKTABLE_NAME
    FKCOLUMN_NAME KEY_SEQ:int UPDATE_RULE:int DELETE_RULE:int FK_NAME PK_NAME DEFERRABILITY:int"""
)

"""Reading JSON. Text that is not JSON, and a path that leads nowhere, give NULL."""

import re

from querybeat.warehouse.hiveql.functions.library import Call, Library
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.hiveql.types import STRING
from querybeat.warehouse.hiveql.values import NULL, Value, fill, text, typed

JSON = Library()

VALID = "if(json_valid($1), $1, NULL)"
_STEP = re.compile(r"""\.?\[(\d+|\*|)\]|\['([^']*)'\]|\["([^"]*)"\]|\.([^.[]+)""")


def path_of(call: Call) -> Value:
    """The second argument in DuckDB's spelling, where a key may hold any character."""
    written = call.args[1].literal
    if not isinstance(written, str):
        return call.arg(1, STRING)
    if not written.startswith("$"):
        return typed(NULL, STRING)
    if _STEP.sub("", written[1:]) or ".*" in written:
        raise unsupported(f"the JSON path {written!r}")
    return text("$" + _STEP.sub(_step, written[1:]))


def _step(found: re.Match[str]) -> str:
    if found[1] is not None:
        return f"[{found[1] or '*'}]"
    key = found[2] or found[3] or found[4] or ""
    return '."' + key.replace("\\", "\\\\").replace('"', '\\"') + '"'


@JSON.function("get_json_object", 2)
def _get_json_object(call: Call) -> Value:
    document, path = call.arg(0, STRING), path_of(call)
    if "[*]" not in str(path.literal):
        return fill(f"json_extract_string({VALID}, $2)", STRING, document, path)
    one_or_all = """CASE WHEN len(found) = 1 THEN json_extract_string(found[1], '$')
        WHEN len(found) > 1 THEN CAST(to_json(found) AS VARCHAR) END"""
    template = f"invoke(lambda found: {one_or_all}, json_extract({VALID}, $2))"
    return fill(template, STRING, document, path)


def member(document: Value, key: Value) -> Value:
    """The value under one key at the top."""
    pointer = "'/' || replace(replace($2, '~', '~0'), '/', '~1')"
    return fill(f"json_extract_string({VALID}, {pointer})", STRING, document, key)

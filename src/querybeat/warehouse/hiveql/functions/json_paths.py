"""Hive's JSON paths. A node is the text of valid JSON, and each step gives it in compact form."""

import re

from querybeat.warehouse.hiveql.bindings import bind, joined, let, where
from querybeat.warehouse.hiveql.types import STRING, array_of
from querybeat.warehouse.hiveql.values import NULL, Value, fill, listed, text, typed

# Of what stands between two dots, Hive reads a leading name and any subscripts, and skips the rest.
# Its names lack a leading @ or $ and what is not ASCII, and it knows no `['name']`.
_NAME = r"^([@$]?(?:[0-9A-Za-z_: \t-\r-]|[^\x00-\x7f])+).*$"
_QUOTED_NAME = r"\['([^']*)'\]"
_BETWEEN_STEPS = r"\.(?![^\[']*'\])|(?<=[^.])(?=\[')"
_SUBSCRIPT = r"\[([0-9]+|\*)\]"
_AT_AN_ARRAY = r"^[$]\.?\["


def elements_of(node: str) -> str:
    return f"CAST(json_extract({node}, '$[*]') AS VARCHAR[])"


def _member_of(node: str) -> str:
    """Under the key `$name`, if the node is an object. Of two equal keys the last counts."""
    pointer = "'/' || replace(replace($name, '~', '~0'), '/', '~1')"
    last = f"json_extract({node}, '$.*')[-list_position(list_reverse(json_keys({node})), $name)]"
    is_alone = f"""len(string_split({node}, '"' || $name || '"')) = 2"""
    return f"""CAST(CASE WHEN NOT starts_with({node}, '{{') THEN NULL
        WHEN {is_alone} THEN json_extract({node}, {pointer}) ELSE {last} END AS VARCHAR)"""


_FOUND_AS_ARRAY = f"""'[' || {joined("found", "','")} || ']'"""


def member(node: Value, name: Value) -> Value:
    return bind(_member_of("$node"), STRING, node=node, name=name)


def _by_name(node: Value, name: Value) -> Value:
    """A name applies to each object in an array, and the arrays under it are merged."""
    under_name = where(
        f"""CASE WHEN starts_with(under, '[') THEN {elements_of("under")}
            WHEN under <> 'null' THEN [under] END""",
        under=_member_of("element"),
    )
    gathered = where(
        f"CASE WHEN len(found) > 0 THEN {_FOUND_AS_ARRAY} END",
        found=f"flatten(list_transform({elements_of('$node')}, lambda element: {under_name}))",
    )
    template = f"if(starts_with($node, '['), {gathered}, {_member_of('$node')})"
    return bind(template, STRING, node=node, name=name)


def _by_subscripts(node: Value, subscripts: Value) -> Value:
    """Several finds make an array."""
    picked = where(
        "if(subscript = '*', elements, elements[nth:nth])",
        elements=elements_of("target"),
        nth="CAST(TRY_CAST(subscript AS INTEGER) AS BIGINT) + 1",
    )
    step = f"flatten(list_transform(targets, lambda target: {picked}))"
    found = f"list_reduce($subscripts, lambda targets, subscript: {step}, [$node])"
    template = where(f"if(len(found) > 1, {_FOUND_AS_ARRAY}, found[1])", found=found)
    return bind(template, STRING, node=node, subscripts=subscripts)


def _compact(node: Value) -> Value:
    return fill("CAST(json($1) AS VARCHAR)", STRING, node)


def followed(root: Value, path: Value) -> Value:
    if isinstance(path.literal, str):
        return _along_written(root, path.literal)
    return let(_along_computed, root=root, path=path)


def _along_written(root: Value, path: str) -> Value:
    """Spells out each step, which DuckDB plans and runs far sooner than a loop over them."""
    if path == "$":
        return _compact(root)
    if not path.startswith(("$.", "$[")):
        return typed(NULL, STRING)
    node = root
    for place, step in enumerate(re.split(_BETWEEN_STEPS, path[1:].removeprefix("."))):
        subscripts = re.findall(_SUBSCRIPT, step)
        name = re.match(_QUOTED_NAME, step) or re.match(_NAME, step)
        if place == 0 and not name and re.match(_AT_AN_ARRAY, path):
            node = _compact(bind("CASE WHEN $root[1] = '[' THEN $root END", STRING, root=root))
        elif name:
            node = (_by_name if place else member)(node, text(name[1]))
        else:
            return typed(NULL, STRING)
        if "*" in subscripts:
            node = _by_subscripts(
                node, Value(f"[{listed(*map(text, subscripts))}]", array_of(STRING))
            )
        elif subscripts:
            places = text("$" + "".join(f"[{min(int(each), 2**31)}]" for each in subscripts))
            node = fill("CAST(json_extract($1, $2) AS VARCHAR)", STRING, node, places)
    return node


def _along_computed(root: Value, path: Value) -> Value:
    node = Value("node", STRING)
    name = Value(f"nullif(regexp_extract(step, '{_NAME}', 1), '')", STRING)
    named = Value(f"if(place = 1 AND at_an_array, node, {_by_name(node, name).sql})", STRING)
    subscripts = Value(f"regexp_extract_all(step, '{_SUBSCRIPT}', 1)", array_of(STRING))
    steps = "string_split($path, '.')[if(starts_with($path, '$['), 1, 2):]"
    step = _by_subscripts(named, subscripts).sql
    template = where(
        f"""CASE WHEN $path = '$' THEN $root
        WHEN regexp_matches($path, '^[$][.[]') AND starts_with($root, '[') = at_an_array
        THEN list_reduce({steps}, lambda node, step, place: {step}, $root) END""",
        at_an_array=f"regexp_matches($path, '{_AT_AN_ARRAY}')",
    )
    return _compact(bind(template, STRING, root=root, path=path))

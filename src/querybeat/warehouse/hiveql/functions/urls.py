"""The parts of a URL, as `java.net.URL` reads them for Hive."""

from querybeat.warehouse.hiveql.bindings import bind, let, where
from querybeat.warehouse.hiveql.functions.library import Call, Library
from querybeat.warehouse.hiveql.regexes.searches import Search
from querybeat.warehouse.hiveql.types import STRING
from querybeat.warehouse.hiveql.values import Value, fill, integer, text

URLS = Library()

_BARE = r"regexp_replace($url, '^[\x00- ]*(?i:url:)?|[\x00- ]+$', '', 'g')"
# Java knows no other protocols. The last two have no authority.
_KNOWN = r"(?s)^(?i:(?:https?|ftp|file|jrt|jmod):|mailto:[^#]|jar:(?:https?|ftp|file):[^#]*!/)"
_WITHOUT_AUTHORITY = "^(?i:mailto:|jar:|[^:]*:////)"
_PORT = r"(?::(?:\+?0*\d{1,9}|-0*[01])?)?"
_HOST = r"\[[[:xdigit:].]*:[[:xdigit:].]*:[[:xdigit:]:.]*(?:%[^]]+)?\]|[^[:@][^:@]*|"
_AUTHORITY = rf"[^@]*@[^@]*@.*|(?:[^@]*@)?(?:{_HOST}){_PORT}"


def _group(pattern: str, within: str = "bare") -> str:
    return f"regexp_extract_all({within}, '(?s)^{pattern}', 1)[1]"


_PARTS = {
    "PROTOCOL": "lower(split_part(bare, ':', 1))",
    "AUTHORITY": "authority",
    "USERINFO": _group("([^@]*)@[^@]*$", "authority"),
    "HOST": f"coalesce({_group(f'(?:[^@]*@)?({_HOST}){_PORT}$', 'authority')}, '')",
    "FILE": "regexp_extract(rest, '^[^#]*')",
    "PATH": "regexp_extract(rest, '^[^?#]*')",
    "QUERY": _group(r"[^?#]*\?([^#]*)", "rest"),
    "REF": f"CASE WHEN bare NOT ILIKE 'mailto:%' THEN {_group('[^#]*#(.*)', 'rest')} END",
}


def _reading(part: str) -> str:
    """The template that gives NULL unless `$url` is one."""
    rest = "substr(bare, instr(bare, ':') + 1 + coalesce(length(authority) + 2, 0))"
    checked = f"""CASE WHEN regexp_matches(bare, '{_KNOWN}')
            AND regexp_full_match(coalesce(authority, ''), '(?s){_AUTHORITY}')
        THEN {where(part, rest=rest)} END"""
    authority = f"""CASE WHEN NOT regexp_matches(bare, '{_WITHOUT_AUTHORITY}')
        THEN {_group("[^:]*://([^/?#]*)")} END"""
    return where(where(checked, authority=authority), bare=_BARE)


def url_part(url: Value, name: Value) -> Value:
    """NULL for a name that is no part's."""
    if name.literal is None:
        cases = " ".join(f"WHEN '{each}' THEN {part}" for each, part in _PARTS.items())
        part = f"CASE $name {cases} END"
    else:
        part = _PARTS.get(str(name.literal), "CAST(NULL AS VARCHAR)")
    return bind(_reading(part), STRING, url=url, name=name)


def query_value(url: Value, key: Value) -> Value:
    """Hive reads the key as a regular expression."""

    def value_in(query: Value, key: Value) -> Value:
        if isinstance(key.literal, str):
            search = Search.of(text(f"(&|^){key.literal}=([^&]*)"))
        else:
            search = Search.of(fill("('(&|^)' || $1 || '=([^&]*)')", STRING, key))
        found, value = search.is_found(query), search.first(query, integer(2))
        return fill("CASE WHEN $1 THEN $2 END", STRING, found, value)

    return let(value_in, query=url_part(url, text("QUERY")), key=key)


@URLS.function("parse_url", 2, 3)
def _parse_url(call: Call) -> Value:
    url, name, *key = call.all_as(STRING)
    if not key:
        return url_part(url, name)
    return fill("CASE WHEN $1 = 'QUERY' THEN $2 END", STRING, name, query_value(url, key[0]))

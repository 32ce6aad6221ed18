"""The filters and the order of a list, as an address gives them, in whatever case."""

from collections.abc import Collection, Iterable
from urllib.parse import urlencode

from fastapi import Request

from querybeat.errors import Invalid, suggest
from querybeat.limits import storable
from querybeat.model.sorting import Key, Sort


def typed(text: str) -> str:
    return storable(text).strip()


def spelled_as_in(names: Collection[str], text: str) -> str:
    """An unknown name is kept, so that it shows in its control and matches nothing."""
    name = typed(text)
    if name in names:
        return name
    return next((each for each in names if each.casefold() == name.casefold()), name)


def word_among(words: Iterable[str], text: str, what: str) -> str:
    """`Auto-disabled`, as a page shows it, is `auto_disabled`. Nothing is nothing."""
    known = [word for word in words if word]
    word = typed(text).lower().replace("-", "_").replace(" ", "_")
    if word and word not in known:
        raise Invalid(f"There is no {what} '{text[:80]}'. {suggest(word[:80], known)}")
    return word


def sort_of(text: str, default: Sort[Key]) -> Sort[Key]:
    """`name` is upward, and `-name` downward."""
    keys, text = type(default.key), text.strip()
    word = word_among(keys, text.removeprefix("-"), "column to sort by called")
    return Sort(keys(word), descending=text.startswith("-")) if word else default


def address_with(request: Request, **changes: str) -> str:
    """The same list from its first page, with some of its query changed. "" takes a key out."""
    query = dict(request.query_params) | {"page": ""} | changes
    given = urlencode({key: value for key, value in query.items() if value})
    return f"{request.url.path}?{given}" if given else request.url.path

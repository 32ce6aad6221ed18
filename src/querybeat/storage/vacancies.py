"""Which of many S3 keys have nothing at or under them, by listings that leap from key to key."""

import os
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

_WORTH_A_PAGE = 4  # Keys. Fewer are cheaper to ask about one by one.


class Page(NamedTuple):
    keys: Sequence[str]
    is_last: bool


def vacant_keys(wanted: Iterable[str], page_of: Callable[[str, str], Page]) -> Iterator[str]:
    """Some may be left out. `page_of` takes a prefix, and the key after which to begin."""
    keys = sorted(wanted)
    prefix = os.path.commonprefix(keys)  # noqa: RUF071 (S3 too compares by character.)
    position, leap = 0, 1
    while len(keys) - position >= _WORTH_A_PAGE:
        page = page_of(prefix, _just_before(keys[position]))
        if page.keys != sorted(page.keys):  # Then a page says nothing of what is not on it.
            return
        first = position
        while position < len(keys) and _covers(page, keys[position]):
            if not _holds(page, keys[position]):
                yield keys[position]
            position += 1
        if position - first < _WORTH_A_PAGE:  # They lie far apart here, so try ever further on.
            position, leap = position + leap, leap * 2
        else:
            leap = 1


def _just_before(key: str) -> str:
    """Past nearly all that sorts before it. Only ASCII is added, which every store takes."""
    last = ord(key[-1])
    return f"{key[:-1]}{chr(last - 1)}~" if ord(" ") < last < 128 else key[:-1]


def _covers(page: Page, key: str) -> bool:
    """Whether it reaches past all that may lie under the key. `0` is the character after `/`."""
    return page.is_last or (bool(page.keys) and page.keys[-1] >= f"{key}0")


def _holds(page: Page, key: str) -> bool:
    under = bisect_left(page.keys, f"{key}0") - bisect_left(page.keys, f"{key}/")
    return under > 0 or key in page.keys

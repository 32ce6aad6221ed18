"""Matches names against a pattern that a user typed."""

import fnmatch
import re

from querybeat.caching import MEGABYTE, Cache, cached


def fits(name: str, glob: str) -> bool:
    """As `fnmatchcase`, which would keep 32,768 patterns of any size."""
    return _compiled(glob).match(name) is not None


@cached(Cache(MEGABYTE))
def _compiled(glob: str) -> re.Pattern[str]:
    return re.compile(fnmatch.translate(glob))

"""Caches with a budget in bytes, for whatever is as large as a user makes it.

A count of entries bounds nothing there: a syntax tree takes over a hundred times the room of its
text, and a statement with a macro is another text in each run.
"""

import gc
import sys
import threading
from collections.abc import Callable, Hashable
from enum import Enum
from functools import wraps
from operator import itemgetter
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any, TypeVar, TypeVarTuple

from cachetools import LRUCache

Value = TypeVar("Value")
Arguments = TypeVarTuple("Arguments")

MEGABYTE = 1024 * 1024
_BYTES_OF_AN_ENTRY = 300  # Its places in the cache's own tables.
_PART_OF_THE_PROGRAM = (type, ModuleType, FunctionType, BuiltinFunctionType, Enum)


def bytes_held(*roots: object) -> int:
    """The room that these objects take, with all that they keep alive."""
    total = 0
    seen: set[int] = set()
    found = list(roots)
    while found:
        new = {id(each): each for each in found if id(each) not in seen}
        seen.update(new)
        held = [each for each in new.values() if not isinstance(each, _PART_OF_THE_PROGRAM)]
        total += sum(map(sys.getsizeof, held))
        found = gc.get_referents(*held)
    return total


class Cache:
    """Safe across threads. It forgets what was used longest ago.

    An entry that is larger than the budget stays until the next comes, since a run asks for its
    statement several times. `weigh` is given the key and the value.
    """

    def __init__(self, budget: int, weigh: Callable[[Any, Any], int] = bytes_held) -> None:
        self._budget = budget
        self._weigh = weigh
        self._entries: LRUCache[Hashable, tuple[Any, int]] = LRUCache(budget, itemgetter(1))
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Any:
        """None if it is not there."""
        with self._lock:
            try:
                return self._entries[key][0]
            except KeyError:
                return None

    def put(self, key: Hashable, value: object) -> None:
        size = min(self._weigh(key, value) + _BYTES_OF_AN_ENTRY, self._budget)
        with self._lock:
            self._entries[key] = value, size


def cached(
    cache: Cache,
) -> Callable[[Callable[[*Arguments], Value]], Callable[[*Arguments], Value]]:
    """Keeps a pure function's answers in the cache, by the tuple of its arguments."""

    def decorate(function: Callable[[*Arguments], Value]) -> Callable[[*Arguments], Value]:
        @wraps(function)
        def answer(*arguments: *Arguments) -> Value:
            value: Value | None = cache.get(arguments)
            if value is None:
                value = function(*arguments)
                cache.put(arguments, value)
            return value

        return answer

    return decorate

"""The methods of strings and arrays."""

import re
from collections.abc import Callable

from querybeat.errors import Invalid
from querybeat.macros.operators import strictly_equal
from querybeat.macros.patterns import Pattern
from querybeat.macros.values import UNDEFINED, Arguments, Value, check_length, join, to_text

_REFERENCE = re.compile(r"\$([$&])")


def _bounds(length: int, args: Arguments) -> slice:
    return slice(args.integer(0), args.integer(1, length))


def _substring(text: str, args: Arguments) -> str:
    start, end = sorted((max(0, args.integer(0)), max(0, args.integer(1, len(text)))))
    return text[start:end]


def _substr(text: str, args: Arguments) -> str:
    return text[args.integer(0) :][: max(0, args.integer(1, len(text)))]


def _char_at(text: str, args: Arguments) -> str:
    index = args.integer(0)
    return text[index] if 0 <= index < len(text) else ""


def _index_of(text: str, args: Arguments) -> float:
    return float(text.find(args.text(0), max(0, min(args.integer(1), len(text)))))


def _last_index_of(text: str, args: Arguments) -> float:
    wanted = args.text(0)
    return float(text.rfind(wanted, 0, max(0, args.integer(1, len(text))) + len(wanted)))


def _split(text: str, args: Arguments) -> list[Value]:
    separator = args[0]
    if isinstance(separator, Pattern):
        if separator.regex.fullmatch(""):
            raise Invalid(f"Cannot split at {separator}, which also matches nothing. Use + for *.")
        parts = separator.over(text).split(text)
    elif separator is UNDEFINED:
        parts = [text]
    else:
        parts = text.split(args.text(0)) if args.text(0) else list(text)
    limit = args.integer(1, -1)
    return [*(parts if limit < 0 else parts[:limit])]


def _replace(text: str, args: Arguments, *, everywhere: bool = False) -> str:
    wanted, replacement = args[0], args.text(1)
    if isinstance(wanted, Pattern):
        regex, everywhere = wanted.over(text), wanted.is_global
    else:
        regex = re.compile(re.escape(args.text(0)))
    written = 0

    def expand(found: re.Match[str]) -> str:
        nonlocal written
        written += len(replacement) + replacement.count("$&") * len(found[0])
        check_length(written)
        return _REFERENCE.sub(lambda sign: found[0] if sign[1] == "&" else "$", replacement)

    return regex.sub(expand, text, count=0 if everywhere else 1)


def _padding(text: str, args: Arguments) -> str:
    filler, missing = args.text(1, " "), max(0, args.integer(0) - len(text))
    check_length(missing)
    return (filler * (missing // len(filler) + 1))[:missing] if filler else ""


def _repeat(text: str, args: Arguments) -> str:
    times = args.integer(0)
    if times < 0:
        raise Invalid("repeat() needs a count of 0 or more.")
    check_length(len(text) * times)
    return text * times


STRING_METHODS: dict[str, Callable[[str, Arguments], Value]] = {
    "charAt": _char_at,
    "concat": lambda text, args: text + join([to_text(item) for item in args.values], ""),
    "endsWith": lambda text, args: text.endswith(
        args.text(0), 0, max(0, args.integer(1, len(text)))
    ),
    "includes": lambda text, args: _index_of(text, args) >= 0,
    "indexOf": _index_of,
    "lastIndexOf": _last_index_of,
    "padEnd": lambda text, args: text + _padding(text, args),
    "padStart": lambda text, args: _padding(text, args) + text,
    "repeat": _repeat,
    "replace": _replace,
    "replaceAll": lambda text, args: _replace(text, args, everywhere=True),
    "slice": lambda text, args: text[_bounds(len(text), args)],
    "split": _split,
    "startsWith": lambda text, args: text[max(0, args.integer(1)) :].startswith(args.text(0)),
    "substr": _substr,
    "substring": _substring,
    "toLowerCase": lambda text, _: text.lower(),
    "toString": lambda text, _: text,
    "toUpperCase": lambda text, _: text.upper(),
    "trim": lambda text, _: text.strip(),
    "valueOf": lambda text, _: text,
}


def _position(items: list[Value], args: Arguments) -> float:
    for index in range(len(items))[args.integer(1) :]:
        if strictly_equal(items[index], args[0]):
            return float(index)
    return -1.0


def _concat(items: list[Value], args: Arguments) -> list[Value]:
    joined = list(items)
    for more in args.values:
        joined += more if isinstance(more, list) else [more]
    return joined


def _reverse(items: list[Value], _: Arguments) -> list[Value]:
    items.reverse()
    return items


# None of these adds to an array in place, so no array can come to hold itself.
ARRAY_METHODS: dict[str, Callable[[list[Value], Arguments], Value]] = {
    "concat": _concat,
    "includes": lambda items, args: _position(items, args) >= 0,
    "indexOf": _position,
    "join": lambda items, args: join(items, args.text(0, ",")),
    "pop": lambda items, _: items.pop() if items else UNDEFINED,
    "reverse": _reverse,
    "shift": lambda items, _: items.pop(0) if items else UNDEFINED,
    "slice": lambda items, args: items[_bounds(len(items), args)],
    "toString": lambda items, _: to_text(items),
}

"""Tokens as a tree. The grammar is JavaScript's expressions, less all that assigns or defines."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from querybeat import limits
from querybeat.caching import MEGABYTE, Cache, cached
from querybeat.errors import Invalid
from querybeat.macros.patterns import compile_pattern
from querybeat.macros.tokenizer import Kind, Token, tokenize, unquote
from querybeat.macros.values import UNDEFINED, Value, to_number, to_text

T = TypeVar("T")

_CONSTANTS: dict[str, Value] = {"true": True, "false": False, "null": None, "undefined": UNDEFINED}
_KEYWORDS = frozenset(
    {"break", "case", "catch", "class", "const", "continue", "delete", "do", "else", "for"}
    | {"function", "if", "in", "instanceof", "let", "new", "return", "switch", "this", "throw"}
    | {"try", "typeof", "var", "void", "while", "with"}
)
RESERVED_WORDS = _KEYWORDS | _CONSTANTS.keys()

_LOOSEST_FIRST = ("||", "&&", "|", "== != === !==", "< <= > >=", "+ -", "* / %")
_PRECEDENCE = {sign: rank for rank, signs in enumerate(_LOOSEST_FIRST) for sign in signs.split()}


@dataclass(frozen=True, slots=True)
class Literal:
    value: Value


@dataclass(frozen=True, slots=True)
class Name:
    name: str


@dataclass(frozen=True, slots=True)
class ArrayLiteral:
    items: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class ObjectLiteral:
    entries: tuple[tuple[str, Node], ...]


@dataclass(frozen=True, slots=True)
class Unary:
    operator: str
    operand: Node


@dataclass(frozen=True, slots=True)
class Operations:
    """`first`, then each operator with its right side, from left to right."""

    first: Node
    rest: tuple[tuple[str, Node], ...]


@dataclass(frozen=True, slots=True)
class Conditional:
    condition: Node
    then: Node
    otherwise: Node


@dataclass(frozen=True, slots=True)
class Link:
    """`.key` or `[key]`; with arguments, a method call; with arguments alone, a plain call."""

    key: Node | None
    arguments: tuple[Node, ...] | None


@dataclass(frozen=True, slots=True)
class Chain:
    first: Node
    links: tuple[Link, ...]


Node = Literal | Name | ArrayLiteral | ObjectLiteral | Unary | Operations | Conditional | Chain


@cached(Cache(4 * MEGABYTE))
def parse(source: str) -> Node:
    """Raises Invalid, with the place of the fault."""
    limits.check(len(source), limits.MACRO_CHARS, "characters")
    if not source.strip():
        raise Invalid("The expression is empty. For empty text, write a pair of quotes.")
    return _Parser(tokenize(source)).whole()


class _Parser:
    def __init__(self, tokens: list[Token]) -> None:
        self._tokens = tokens
        self._index = 0
        self._depth = 0

    def whole(self) -> Node:
        node = self._expression()
        self._accept(";")
        if self._next.kind is not Kind.END:
            raise _unexpected(self._next, "A macro is one expression; literal text needs quotes.")
        return node

    def _expression(self) -> Node:
        with self._deeper():
            node = self._operations(0)
            if not self._accept("?"):
                return node
            then = self._expression()
            self._expect(":")
            return Conditional(node, then, self._expression())

    def _operations(self, lowest_rank: int) -> Node:
        first = self._unary()
        rest = []
        while (rank := _PRECEDENCE.get(self._next.text, -1)) >= lowest_rank:
            operator = self._take().text
            with self._deeper():
                rest.append((operator, self._operations(rank + 1)))
        return Operations(first, tuple(rest)) if rest else first

    def _unary(self) -> Node:
        if self._next.text not in ("+", "-", "!", "typeof"):
            return self._chain()
        with self._deeper():
            return Unary(self._take().text, self._unary())

    def _chain(self) -> Node:
        first = self._primary()
        links = []
        while self._next.text in (".", "[", "("):
            key = self._key()
            arguments = self._list(self._expression, ")") if self._accept("(") else None
            links.append(Link(key, arguments))
        return Chain(first, tuple(links)) if links else first

    def _key(self) -> Node | None:
        if self._accept("."):
            if self._next.kind is not Kind.NAME:
                raise _unexpected(self._next, "Expected a name after the dot.")
            return Literal(self._take().text)
        if self._accept("["):
            key = self._expression()
            self._expect("]")
            return key
        return None

    def _primary(self) -> Node:
        token = self._take()
        match token.kind, token.text:
            case Kind.NUMBER, digits:
                # As in JavaScript, 010 is eight.
                is_octal = re.fullmatch(r"0[0-7]{1,20}", digits)
                return Literal(float(int(digits, 8)) if is_octal else to_number(digits))
            case Kind.STRING, literal:
                return Literal(unquote(literal))
            case Kind.PATTERN, literal:
                return Literal(compile_pattern(literal))
            case Kind.NAME, "new":
                raise _unexpected(token, "For a date, use Qubole_nominal_time or moment().")
            case Kind.NAME, word if word in _KEYWORDS:
                raise _unexpected(token, "A macro is one expression, with no loop or function.")
            case Kind.NAME, name:
                return Literal(_CONSTANTS[name]) if name in _CONSTANTS else Name(name)
            case Kind.SYMBOL, "(":
                node = self._expression()
                self._expect(")")
                return node
            case Kind.SYMBOL, "[":
                return ArrayLiteral(self._list(self._expression, "]"))
            case Kind.SYMBOL, "{":
                return ObjectLiteral(self._list(self._entry, "}"))
        raise _unexpected(token, "Expected a value.")

    def _entry(self) -> tuple[str, Node]:
        token = self._take()
        match token.kind:
            case Kind.NAME:
                key = token.text
            case Kind.STRING:
                key = unquote(token.text)
            case Kind.NUMBER:
                key = to_text(to_number(token.text))
            case _:
                raise _unexpected(token, "Expected a key.")
        self._expect(":")
        return key, self._expression()

    def _list(self, item: Callable[[], T], closer: str) -> tuple[T, ...]:
        items = []
        while self._next.text != closer:
            items.append(item())
            if not self._accept(","):
                break
        self._expect(closer)
        return tuple(items)

    @contextmanager
    def _deeper(self) -> Iterator[None]:
        self._depth += 1
        limits.check(self._depth, limits.NESTING, "levels of nesting")
        yield
        self._depth -= 1

    @property
    def _next(self) -> Token:
        return self._tokens[self._index]

    def _take(self) -> Token:
        token = self._next
        if token.kind is not Kind.END:
            self._index += 1
        return token

    def _accept(self, symbol: str) -> bool:
        found = self._next.text == symbol
        if found:
            self._take()
        return found

    def _expect(self, symbol: str) -> None:
        if not self._accept(symbol):
            raise _unexpected(self._next, f"Expected '{symbol}'.")


def _unexpected(token: Token, advice: str) -> Invalid:
    if token.kind is Kind.END:
        return Invalid(f"The expression ends too soon. {advice}")
    return Invalid(f"Unexpected {token.text[:40]!r} at character {token.position + 1}. {advice}")

"""The tree of an expression. Chains are flat, so only nesting makes it deep."""

from __future__ import annotations

from dataclasses import dataclass

from querybeat.macros.values import Value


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

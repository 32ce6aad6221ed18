"""Long lists, a page at a time, for REST and the console."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Generic, TypeVar

from fastapi import Depends, Query, Request

from querybeat import limits

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Page(Generic[T]):
    items: list[T]
    size: int
    previous_page: int | None = None
    next_page: int | None = None

    @property
    def paging_info(self) -> dict[str, int | None]:
        """As Qubole's replies have it."""
        return {
            "next_page": self.next_page,
            "previous_page": self.previous_page,
            "per_page": self.size,
        }


@dataclass(frozen=True, slots=True)
class Pager:
    """Fetch `limit` items from `offset`, which is one more than a page, and pass them to `cut`."""

    page: Annotated[int, Query(ge=1, le=10**9)] = 1
    per_page: Annotated[int, Query(ge=1, description=f"Cut to {limits.PAGE_SIZE}.")] = 10

    @property
    def size(self) -> int:
        return min(self.per_page, limits.PAGE_SIZE)

    @property
    def offset(self) -> int:
        return (self.page - 1) * self.size

    @property
    def limit(self) -> int:
        return self.size + 1

    def within(self, total: int) -> "Pager":
        """The last page that has anything, if this one is past it."""
        return replace(self, page=min(self.page, math.ceil(total / self.size) or 1))

    def cut(self, fetched: list[T]) -> Page[T]:
        next_page = self.page + 1 if len(fetched) > self.size else None
        return Page(fetched[: self.size], self.size, self.page - 1 or None, next_page)

    def page_of(self, everything: list[T]) -> Page[T]:
        return self.cut(everything[self.offset : self.offset + self.limit])


Paging = Annotated[Pager, Depends()]


@dataclass(frozen=True, slots=True)
class Paged(Generic[T]):
    """A page with links to its neighbours, which keep the rest of the request's query."""

    items: list[T]
    previous: str | None
    next: str | None

    @classmethod
    def of(cls, request: Request, page: Page[T]) -> "Paged[T]":
        def link(number: int | None) -> str | None:
            return link_to_page(request, number) if number else None

        return cls(page.items, link(page.previous_page), link(page.next_page))


def link_to_page(request: Request, page: int) -> str:
    return f"{request.url.path}?{request.url.include_query_params(page=page).query}"

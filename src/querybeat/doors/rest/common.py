"""What every route uses: the caller, request bodies and pages."""

from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Depends, Query, Request
from fastapi.security import APIKeyHeader
from pydantic import BaseModel, ConfigDict, model_validator

from querybeat import limits
from querybeat.service.caller import Caller

PREFIX = "/api/v1.2"

T = TypeVar("T")

_TOKEN = APIKeyHeader(name="X-AUTH-TOKEN", auto_error=False)


def authenticate(request: Request, token: Annotated[str | None, Depends(_TOKEN)]) -> Caller:
    is_cli = request.headers.get("user-agent", "").startswith("querybeat/")
    return Caller.with_token(request.app.state.node, token, "cli" if is_cli else "rest")


Me = Annotated[Caller, Depends(authenticate)]


class Body(BaseModel):
    """A null counts as absent. Unknown keys are ignored, and `warnings` lists them."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {key: value for key, value in given.items() if value is not None}
        return given

    def warnings(self, path: str = "") -> list[str]:
        found = [f"Unknown key '{path}{key[:100]}' was ignored." for key in self.model_extra or ()]
        for name in type(self).model_fields:
            value = getattr(self, name)
            for part in value if isinstance(value, list) else [value]:
                if isinstance(part, Body):
                    found += part.warnings(f"{path}{name}.")
        return found


@dataclass(frozen=True, slots=True)
class Page(Generic[T]):
    items: list[T]
    paging_info: dict[str, int | None]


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

    def cut(self, fetched: list[T]) -> Page[T]:
        paging_info = {
            "next_page": self.page + 1 if len(fetched) > self.size else None,
            "previous_page": self.page - 1 or None,
            "per_page": self.size,
        }
        return Page(fetched[: self.size], paging_info)


Paging = Annotated[Pager, Depends()]

"""What every route uses: the caller, request bodies, pages and times."""

import re
from datetime import datetime, timedelta
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.security import APIKeyHeader
from pydantic import BaseModel, ConfigDict, model_validator

from querybeat.doors.paging import Paging as Paging
from querybeat.service.caller import Caller
from querybeat.timing.durations import parse_duration
from querybeat.timing.zones import parse_instant

PREFIX = "/api/v1.2"
TOKEN_HEADER = "X-AUTH-TOKEN"

_TOKEN = APIKeyHeader(name=TOKEN_HEADER, auto_error=False)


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


def time_or_duration(text: str, *, field: str) -> datetime | timedelta:
    """A time is in UTC unless it has an offset."""
    if re.match(r"\s*\d+[-/]", text):
        return parse_instant(text, "UTC", field=field)
    return parse_duration(text, field=field)

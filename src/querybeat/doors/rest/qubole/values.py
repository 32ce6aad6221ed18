"""The loose values that Qubole's clients send."""

from datetime import timedelta
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, ModelWrapValidatorHandler, PrivateAttr, model_validator

from querybeat.doors.rest.common import Body
from querybeat.doors.rest.shapes import Json

MINUTE = timedelta(minutes=1)
SECOND = timedelta(seconds=1)

_LARGEST = 10**9  # Keeps arithmetic safe. Each option has a tighter limit of its own.


def _number(given: Any) -> Any:
    if isinstance(given, bool):
        raise ValueError("Give a number, not true or false")
    return None if given == "" else given


def _list(given: Any) -> Any:
    return given if isinstance(given, list) else [given]


def comma_list(given: Any) -> Any:
    if isinstance(given, str):
        return [item.strip() for item in given.split(",") if item.strip()]
    return _list(given)


# Numbers come as strings too, and an empty string is no number.
Whole = Annotated[Annotated[int, Field(ge=-_LARGEST, le=_LARGEST)] | None, BeforeValidator(_number)]
Amount = Annotated[
    Annotated[float, Field(ge=-_LARGEST, le=_LARGEST, allow_inf_nan=False)] | None,
    BeforeValidator(_number),
]
OneOrMore = Annotated[list[str], BeforeValidator(_list)]
CommaList = Annotated[list[str], BeforeValidator(comma_list)]


def amount(duration: timedelta, unit: timedelta) -> int | float:
    """Whole, unless SQL set a finer duration than the unit."""
    return duration / unit if duration % unit else duration // unit


def warned(reply: Json, warnings: list[str]) -> Json:
    """Qubole's short replies stay exactly as they are, unless there is something to say."""
    return reply | {"warnings": warnings} if warnings else reply


class Remembered(Body):
    """A body that keeps the JSON that it was made from."""

    _sent: Json = PrivateAttr(default_factory=dict)

    @model_validator(mode="wrap")
    @classmethod
    def _remember(cls, given: Any, make: ModelWrapValidatorHandler[Self]) -> Self:
        body = make(given)
        if isinstance(given, dict):
            body._sent = given
        return body

    @property
    def sent(self) -> Json:
        return self._sent

"""What the typed replies and the groups of routes have in common."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ModelWrapValidatorHandler, PrivateAttr, model_validator

from querybeat.client.rest import Rest


class Reply(BaseModel):
    """States and kinds are plain text, so that a newer node's do not break an older client."""

    # A command uses one or two of these, and should not pay for building them all.
    model_config = ConfigDict(frozen=True, defer_build=True)

    _raw: dict[str, Any] = PrivateAttr()

    @property
    def raw(self) -> dict[str, Any]:
        """The JSON as the node sent it, also what this client has no name for."""
        return self._raw

    @model_validator(mode="wrap")
    @classmethod
    def _keep_raw(cls, raw: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        reply = validate(raw)
        if isinstance(raw, dict):
            reply._raw = raw
        return reply


class Routes:
    def __init__(self, rest: Rest) -> None:
        self._rest = rest

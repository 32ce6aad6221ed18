"""What another node needs to follow a statement and to go on in its session, as text."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Self

from TCLIService import ttypes


@dataclass(frozen=True, slots=True, kw_only=True)
class Handle:
    """Whoever has it can act in the session."""

    host: str
    session_id: str
    operation_id: str
    has_result_set: bool

    @classmethod
    def of(cls, host: str, session: Any, operation: Any) -> Self:
        return cls(
            host=host,
            session_id=_as_text(session.sessionId),
            operation_id=_as_text(operation.operationId),
            has_result_set=operation.hasResultSet,
        )

    @classmethod
    def load(cls, text: str) -> Self:
        return cls(**json.loads(text))

    def dump(self) -> str:
        return json.dumps(asdict(self))

    def session(self) -> Any:
        return ttypes.TSessionHandle(_identifier(self.session_id))

    def operation(self) -> Any:
        kind = ttypes.TOperationType.EXECUTE_STATEMENT
        return ttypes.TOperationHandle(_identifier(self.operation_id), kind, self.has_result_set)


def _as_text(identifier: Any) -> str:
    return f"{identifier.guid.hex()}:{identifier.secret.hex()}"


def _identifier(text: str) -> Any:
    return ttypes.THandleIdentifier(*map(bytes.fromhex, text.split(":")))

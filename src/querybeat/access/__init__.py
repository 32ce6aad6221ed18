"""Who may do what: asked by the service for a request, and by the scheduler for a run."""

from querybeat.access.authority import Access
from querybeat.access.principal import Principal, Target
from querybeat.access.tokens import token_digest
from querybeat.model.rights import Right

__all__ = ["Access", "Principal", "Right", "Target", "token_digest"]

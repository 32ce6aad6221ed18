"""The grammar of a query's clauses."""

from typing import Any

from sqlglot import exp
from sqlglot.parser import Parser


class ClauseGrammar(Parser):
    def _parse_lateral(self) -> exp.Lateral | None:
        # The tree keeps joins and lateral views in two lists, but their order matters.
        position = self._index
        lateral = super()._parse_lateral()
        if lateral:
            lateral.meta["position"] = position
        return lateral

    def _parse_join(self, *args: Any, **kwargs: Any) -> exp.Join | None:
        position = self._index
        join = super()._parse_join(*args, **kwargs)
        if join:
            join.meta["position"] = position
        return join

"""The grammar of a query's clauses."""

from typing import Any

from sqlglot import exp
from sqlglot.parser import Parser
from sqlglot.tokenizer_core import TokenType

from querybeat.warehouse.hiveql.refusals import unsupported

NULLS_UNSAID = "nulls_unsaid"  # Marks a key of ORDER BY that has no NULLS FIRST or NULLS LAST.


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

    def _parse_cube_or_rollup(self, with_prefix: bool = False) -> exp.Cube | exp.Rollup | None:
        """SQLGlot takes no comparison as a key, here or in a grouping set."""
        if not self._match_set((TokenType.CUBE, TokenType.ROLLUP)):
            return None
        kind = exp.Cube if self._prev.token_type is TokenType.CUBE else exp.Rollup
        keys = [] if with_prefix else self._parse_wrapped_csv(self._parse_disjunction)
        return kind(expressions=keys)

    def _parse_grouping_set(self) -> exp.Expr | None:
        return self._parse_grouping_element()

    def _parse_ordered(self, *args: Any, **kwargs: Any) -> exp.Ordered | None:
        key = super()._parse_ordered(*args, **kwargs)
        if key:
            words = [token.text.upper() for token in self._tokens[self._index - 2 : self._index]]
            key.meta[NULLS_UNSAID] = words not in (["NULLS", "FIRST"], ["NULLS", "LAST"])
        return key

    def _parse_cluster(self) -> exp.Cluster:
        """SQLGlot takes only columns here. NULLs come first, whatever the setting."""
        self._match(TokenType.CLUSTER_BY)
        return exp.Cluster(expressions=self._parse_csv(self._parse_disjunction))

    def _parse_table_sample(self, as_modifier: bool = False) -> exp.TableSample | None:
        """SQLGlot takes only one column after ON."""
        start = self._index
        if not self._match_text_seq("TABLESAMPLE", "(", "BUCKET"):
            self._retreat(start)
            return super()._parse_table_sample(as_modifier)
        bucket = self._parse_number()
        if not self._match_text_seq("OUT", "OF"):
            self.raise_error("Expected OUT OF")
        buckets = self._parse_number()
        keys = self._parse_csv(self._parse_disjunction) if self._match(TokenType.ON) else []
        self._match_r_paren()
        return exp.TableSample(
            bucket_numerator=bucket, bucket_denominator=buckets, expressions=keys
        )


class HiveClauseGrammar(ClauseGrammar):
    """What Spark and Presto do not share."""

    def _parse_table(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        if self._match_text_seq("UNIQUEJOIN", advance=False) and self._is_unique_join():
            raise unsupported("UNIQUEJOIN")
        if self._sees(1, TokenType.L_PAREN, TokenType.ON):
            raise unsupported(f"the partitioned table function {self._curr.text}()")
        if self._sees(1, TokenType.L_PAREN, TokenType.STRING, TokenType.EQ):
            raise unsupported(f"properties after the table {self._curr.text}")
        if self._match_pair(TokenType.LATERAL, TokenType.TABLE, advance=False):
            self._advance(2)
            rows = self._parse_derived_table_values()
            if not rows:
                self.raise_error("Expected (VALUES ...)")
                return None
            alias = rows.args.get("alias")
            return exp.Lateral(this=rows, alias=alias and alias.pop())
        if self._sees(0, TokenType.TABLE, TokenType.L_PAREN, TokenType.VALUES):
            self._advance()
        return super()._parse_table(*args, **kwargs)

    def _parse_select(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        starts_with_from = self._curr.token_type is TokenType.FROM
        query = super()._parse_select(*args, **kwargs)
        if starts_with_from and query and self._is_script():
            raise unsupported("MAP and REDUCE ... USING")
        return query

    def _is_script(self) -> bool:
        """In `FROM src MAP a USING 'cat'` the keyword may have been read as the table's alias."""
        words = {self._curr.text.upper(), self._prev.text.upper()}
        rest = self._tokens[self._index :]
        return bool(words & {"MAP", "REDUCE"}) and any(
            token.token_type is TokenType.USING for token in rest
        )

    def _sees(self, ahead: int, *kinds: TokenType) -> bool:
        tokens = self._tokens[self._index + ahead : self._index + ahead + len(kinds)]
        return tuple(token.token_type for token in tokens) == kinds

    def _is_unique_join(self) -> bool:
        """Rather than a table of that name: `UNIQUEJOIN [PRESERVE] table [alias] (keys)`."""
        for token in self._tokens[self._index + 2 : self._index + 7]:
            if token.token_type not in (TokenType.VAR, TokenType.IDENTIFIER, TokenType.DOT):
                return token.token_type is TokenType.L_PAREN
        return False

    def _parse_partition_and_order(self) -> tuple[list[exp.Expr], exp.Expr | None]:
        """Inside OVER, where Hive also takes the words that it has for a whole query."""
        if self._match(TokenType.CLUSTER_BY, advance=False):
            keys = self._parse_cluster().expressions
            order = [exp.Ordered(this=key.copy(), nulls_first=True) for key in keys]
            return keys, exp.Order(expressions=order)
        partition = []
        if self._match_set((TokenType.PARTITION_BY, TokenType.DISTRIBUTE_BY)):
            partition = self._parse_csv(self._parse_disjunction)
        if len(partition) == 1 and isinstance(partition[0], exp.Tuple):
            partition = partition[0].expressions
        return partition, self._parse_sort(exp.Order, TokenType.SORT_BY) or self._parse_order()

    def _parse_with(self, *args: Any, **kwargs: Any) -> exp.With | None:
        clause = super()._parse_with(*args, **kwargs)
        if clause and not clause.recursive:
            clause.set("expressions", _each_after_those_it_reads(clause.expressions))
        return clause


def _each_after_those_it_reads(queries: list[exp.CTE]) -> list[exp.CTE]:
    """In Hive a WITH query may read a later one. Where they read each other, the order stays."""
    reads = [
        {table.name.lower() for table in query.find_all(exp.Table) if not table.db}
        - {each.alias.lower() for each in query.find_all(exp.CTE)}
        for query in queries
    ]
    waiting, ordered = dict(enumerate(queries)), []
    while waiting:
        names = {query.alias.lower() for query in waiting.values()}
        ready = next((place for place in waiting if not reads[place] & names), None)
        if ready is None:
            return queries
        ordered.append(waiting.pop(ready))
    return ordered

"""The locks of a load whose rows have yet to be read."""

from collections.abc import Iterable
from dataclasses import dataclass

from querybeat.model.result import Result
from querybeat.warehouse.catalog import Catalog, Name
from querybeat.warehouse.locks import Claim
from querybeat.warehouse.statements import loading
from querybeat.warehouse.statements.base import Statement, on_database, on_table
from querybeat.warehouse.work import Work


@dataclass(frozen=True)
class LoadToCome(Statement):
    """Stands for it when a sandbox plans the locks of all its steps."""

    name: Name

    def claims(self, catalog: Catalog, database: str) -> Iterable[Claim]:
        name = self.name.within(database)
        if name.database not in catalog.databases:
            yield from on_database(name.database)
        yield from on_table(name)
        yield from loading.claims_if_immutable(catalog, name)

    def run(self, work: Work) -> Result:
        raise AssertionError("It is only planned.")

"""Reads a whole script before any of it runs, and cuts it into transactions."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from querybeat import limits
from querybeat.caching import MEGABYTE, Cache, cached
from querybeat.engines import scripts
from querybeat.engines.protocol import StatementFailed
from querybeat.errors import Denied
from querybeat.model.command import Dialect
from querybeat.warehouse.catalog import Catalog, Kind, Name
from querybeat.warehouse.locks import Claim
from querybeat.warehouse.statements.base import Statement
from querybeat.warehouse.statements.creating import CreateTable
from querybeat.warehouse.statements.databases import Use
from querybeat.warehouse.statements.grammar import Control, read_statement
from querybeat.warehouse.statements.reader import quoting_of
from querybeat.warehouse.statements.settings import Reset, Set, substituted


class Step(NamedTuple):
    statement: Statement
    database: str  # The current one when its turn comes.
    label: str  # How an error says which statement it is about.
    writes_again: bool


Script = tuple[Step, ...]


def read_script(text: str, dialect: Dialect, database: str, settings: Mapping[str, str]) -> Script:
    variables = tuple(settings.items()) if "${" in text else ()
    return _read(text, dialect, database, variables)


def claims_of(script: Script, catalog: Catalog) -> list[Claim]:
    return [claim for step in script for claim in step.statement.claims(catalog, step.database)]


def fits_one_transaction(script: Script, catalog: Catalog) -> bool:
    made_external: set[Name] = set()
    for statement, database, *_ in script:
        if isinstance(statement, Control) or not statement.can_roll_back:
            return False
        if isinstance(statement, CreateTable) and statement.is_external:
            made_external.add(statement.name.within(database))
        for target in statement.targets:
            name = target.within(database)
            table = catalog.find(name)
            if name in made_external or (table and table.kind is Kind.EXTERNAL):
                return False
    return True


def transactions(script: Script) -> Iterator[tuple[Script, bool]]:
    """The steps of each, and whether it commits. A statement outside BEGIN is one of its own."""
    begun: list[Step] | None = None
    for step in script:
        word = step.statement.word if isinstance(step.statement, Control) else None
        if word == "BEGIN" and begun is None:
            begun = []
        elif word == "BEGIN":
            raise StatementFailed(f"{step.label}BEGIN cannot stand inside a transaction.")
        elif word and begun is None:
            yield (step,), True
        elif word:
            yield tuple(begun or ()), word == "COMMIT"
            begun = None
        elif begun is None:
            yield (step,), True
        else:
            begun.append(step)
    if begun is not None:
        raise StatementFailed(
            "A transaction must end in the script that begins it, so none was begun. "
            "Add COMMIT, and send all of it at once."
        )


@contextmanager
def labelled(label: str) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise StatementFailed(f"{label}The statement is nested too deeply. Split it up.") from None
    except (StatementFailed, Denied) as error:
        if label:
            raise type(error)(f"{label}{error}") from None
        raise


@cached(Cache(32 * MEGABYTE))
def _read(
    text: str, dialect: Dialect, database: str, variables: Sequence[tuple[str, str]]
) -> Script:
    settings = dict(variables)
    pieces = scripts.statements(text, quoting_of(dialect))
    steps = []
    for number, piece in enumerate(pieces, 1):
        label = f"Statement {number}: " if len(pieces) > 1 else ""
        filled = substituted(piece.text, settings) if settings else piece.text
        limits.check(len(filled), limits.STATEMENT_CHARS, "characters in a statement")
        with labelled(label):
            statement = read_statement(filled, dialect)
        steps.append(Step(statement, database, label, piece.writes_again))
        if isinstance(statement, Use):
            database = statement.database
        elif isinstance(statement, Set | Reset):
            statement.apply(settings)
    return tuple(steps)

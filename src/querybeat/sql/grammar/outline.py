"""Where the statements of a script lie, ours among them, even if they do not parse."""

from typing import NamedTuple

from querybeat.sql import splitter
from querybeat.sql.grammar.parser import is_schedule_statement
from querybeat.sql.grammar.reader import Reader
from querybeat.sql.quoting import Quoting
from querybeat.sql.splitter import Piece
from querybeat.sql.tokens import Kind


class Header(NamedTuple):
    """The part of a statement that our own grammar reads."""

    end: int
    has_body: bool  # A cluster's SQL follows.


def header_at(script: str, start: int) -> Header:
    reader = Reader(script, start)
    while not reader.at_end:
        is_as = reader.take().keyword == "AS"
        is_ours = reader.at_end or reader.token.kind is Kind.STRING
        if is_as and not (is_ours or reader.token.keyword in ("SCRIPT", "STEPS", "=")):
            return Header(reader.read_to, has_body=True)
    return Header(reader.token.start, has_body=False)


def split(script: str, quoting: Quoting = Quoting.HIVE) -> list[Piece]:
    """As `splitter.split`, but a header has our quoting, whatever the cluster's is."""
    pieces: list[Piece] = []
    end = 0
    while (start := splitter.statement_start(script, end, quoting)) < len(script):
        header = Header(start, has_body=True)
        if is_schedule_statement(script, start):
            header = header_at(script, start)
        body = splitter.statement_at(script, header.end, quoting) if header.has_body else None
        end = body.end if body else header.end
        pieces.append(Piece(script[start:end].rstrip(), start))
    return pieces

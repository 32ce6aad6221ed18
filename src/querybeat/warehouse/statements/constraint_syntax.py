"""Reads constraints, and writes them back."""

from dataclasses import replace

from querybeat.sql.quoting import quote_name
from querybeat.warehouse.catalog import Constraint, ConstraintKind
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.statements.reader import Reader

OF_A_TABLE = ("CONSTRAINT", "PRIMARY KEY", "FOREIGN KEY", "UNIQUE (", "CHECK (")
OF_A_COLUMN = ("CONSTRAINT", "NOT NULL", "DEFAULT", "CHECK", "PRIMARY KEY", "UNIQUE", "REFERENCES")

_KEYS = (ConstraintKind.PRIMARY_KEY, ConstraintKind.UNIQUE, ConstraintKind.FOREIGN_KEY)
_DISABLING = ("DISABLE", "NOT ENFORCED")
_TRAITS = (*_DISABLING, "ENABLE", "ENFORCED", "VALIDATE", "NOVALIDATE", "RELY", "NORELY")
_AFTER_DEFAULT = (
    *(",", ")", "COMMENT", "FIRST", "AFTER", "CASCADE", "RESTRICT"),
    *(phrase for phrase in OF_A_COLUMN if phrase != "DEFAULT"),
    *_TRAITS,
)


def read_constraint(reader: Reader, column: str | None = None) -> Constraint:
    """One that stands after a column's type, or else by itself. Its name may be empty."""
    name = reader.word("a constraint's name") if reader.accept("CONSTRAINT") else ""
    constraint = _of_column(reader, name, column) if column else _of_table(reader, name)
    traits = set()
    while trait := reader.accept(*_TRAITS):
        traits.add(trait)
    enabled = traits.isdisjoint(_DISABLING)
    if enabled and constraint.kind in _KEYS:  # Nor does Hive.
        raise unsupported(f"an enforced {constraint.kind} (add DISABLE NOVALIDATE)")
    return replace(constraint, enabled=enabled, rely="NORELY" not in traits)


def clause_of(constraint: Constraint) -> str:
    """A NOT NULL or a DEFAULT stands after its column's type, and any other by itself."""
    words = [f"CONSTRAINT {quote_name(constraint.name)}", constraint.kind.value]
    if constraint.kind in _KEYS:
        words.append(f"({', '.join(map(quote_name, constraint.columns))})")
    if constraint.kind is ConstraintKind.FOREIGN_KEY:
        words.append(f"REFERENCES {constraint.text}")
    elif constraint.kind is ConstraintKind.CHECK:
        words.append(f"({constraint.text})")
    elif constraint.kind is ConstraintKind.DEFAULT:
        words.append(constraint.text)
    words.append("ENABLE NOVALIDATE" if constraint.enabled else "DISABLE NOVALIDATE")
    words.append("RELY" if constraint.rely else "NORELY")
    return " ".join(words)


def _of_column(reader: Reader, name: str, column: str) -> Constraint:
    word = reader.expect(*OF_A_COLUMN[1:])
    if word == "CHECK":
        return Constraint(name=name, kind=ConstraintKind.CHECK, text=_condition(reader))
    if word == "REFERENCES":
        kind, text = ConstraintKind.FOREIGN_KEY, _parent(reader)
    else:
        kind = ConstraintKind(word)
        text = reader.expression(*_AFTER_DEFAULT) if word == "DEFAULT" else ""
    return Constraint(name=name, kind=kind, columns=(column,), text=text)


def _of_table(reader: Reader, name: str) -> Constraint:
    kind = ConstraintKind(reader.expect(*_KEYS, "CHECK"))
    if kind is ConstraintKind.CHECK:
        return Constraint(name=name, kind=kind, text=_condition(reader))
    columns, text = _column_names(reader), ""
    if kind is ConstraintKind.FOREIGN_KEY:
        reader.expect("REFERENCES")
        text = _parent(reader)
    return Constraint(name=name, kind=kind, columns=columns, text=text)


def _condition(reader: Reader) -> str:
    if not reader.accept("("):
        return reader.expression(*_AFTER_DEFAULT)
    text = reader.expression(")")
    reader.expect(")")
    return text


def _parent(reader: Reader) -> str:
    table = ".".join(quote_name(part) for part in reader.table_name() if part)
    if not reader.sees("("):
        return table
    return f"{table} ({', '.join(map(quote_name, _column_names(reader)))})"


def _column_names(reader: Reader) -> tuple[str, ...]:
    return tuple(reader.bracketed(lambda: reader.word("a column")))

"""What follows AS: a statement, a SCRIPT or STEPS."""

from collections.abc import Collection
from dataclasses import replace

from querybeat import limits
from querybeat.model import built_in_macros
from querybeat.model.command import Step, StepType
from querybeat.sql import splitter
from querybeat.sql.grammar import load_options
from querybeat.sql.grammar.options import DIALECT, TEXT, TEXTS
from querybeat.sql.grammar.raw_strings import is_visible, write_string
from querybeat.sql.grammar.reader import Reader
from querybeat.sql.grammar.shapes import Choice, ListOf, Pairs, Record
from querybeat.sql.quoting import Quoting

_STEPS = ListOf(
    Record(
        Step,
        {
            "type": Choice.of(StepType),
            "text": TEXT,
            "script_location": TEXT,
            "dialect": DIALECT,
            "cluster": TEXT,
            "variant": TEXT,
            "arguments": TEXTS,
            "launcher_arguments": TEXTS,
            "parameters": Pairs(TEXT),
            "files": TEXTS,
            "archives": TEXTS,
            **load_options.SHAPES,
        },
    )
)


def read_steps(reader: Reader) -> tuple[Step, ...] | None:
    """The steps of SCRIPT or STEPS, or None when a plain statement follows."""
    keyword = reader.token
    if reader.accept("SCRIPT"):
        if reader.accept("FROM"):
            return (Step(script_location=reader.string("a script's location")),)
        return (Step(text=reader.string("a script")),)
    if not reader.accept("STEPS"):
        return None
    steps = _STEPS.read(reader, "STEPS")
    if not steps:
        raise reader.fault("STEPS is empty. Add a step, such as (text = 'SELECT 1').", keyword)
    limits.check(len(steps), limits.STEPS, "steps")
    return steps


def read_statement(reader: Reader, quoting: Quoting, macros: Collection[str]) -> Step:
    """The text up to its `;`, byte for byte. That takes in comments, since some are hints."""
    statement = None
    start = splitter.skip_blank(reader.text, reader.read_to, quoting)
    if not reader.text.startswith(";", start):
        names = {*built_in_macros.NAMES, *macros}
        statement = splitter.statement_at(reader.text, start, quoting, names)
    if statement is None:
        raise reader.unexpected("the statement to run")
    text = reader.text[reader.read_to : statement.end].lstrip()
    reader.move_to(statement.end)
    return Step(text=text)


def is_bare(steps: tuple[Step, ...]) -> bool:
    """Whether the command is one piece of SQL, so that it needs no STEPS."""
    step = replace(steps[0], dialect=Step().dialect).loading_like(Step())
    bare_forms = (Step(text=step.text), Step(script_location=step.script_location))
    return len(steps) == 1 and step in bare_forms


def write_body(steps: tuple[Step, ...], macros: Collection[str]) -> str:
    """The whole AS clause. A bare command leaves its dialect and its load to the options."""
    if not is_bare(steps):
        return f"AS STEPS {_STEPS.write(steps)}"
    step = steps[0]
    if step.script_location is not None:
        return f"AS SCRIPT FROM {write_string(step.script_location)}"
    if _survives(step.text, {*built_in_macros.NAMES, *macros}):
        return f"AS\n{step.text}"
    return f"AS SCRIPT {write_string(step.text)}"


def _survives(text: str, macros: Collection[str]) -> bool:
    """Whether the text reads back whole on any cluster, with a `;` and more statements after it."""
    reader = Reader(text)
    if text != text.strip() or reader.at_end or reader.sees("SCRIPT", "STEPS"):
        return False
    if not is_visible(text):
        return False
    # The copy stands for those statements: it would close a dollar quote that the text left open.
    script = f"{text};\n{text};"
    statements = (splitter.statement_at(script, 0, quoting, macros) for quoting in Quoting)
    return all(statement and statement.end == len(text) for statement in statements)

"""Whether a job reads its slot or its window, and what follows from that for `catch_up`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from querybeat.errors import Invalid
from querybeat.macros import names_in
from querybeat.model import built_in_macros, rendering
from querybeat.model.command import Step
from querybeat.model.definition import CatchUp, CatchUpSource, Definition, Macro
from querybeat.model.run import Run
from querybeat.model.slot import SlotUse

_TIME_MACROS = [name for name, use in built_in_macros.USES.items() if use is SlotUse.TIME]
# The only ones that the first release had. A job stored by it may define the others itself.
_BARE_WINDOW_MACROS = built_in_macros.BARE.difference(_TIME_MACROS)
_ENVIRONMENT = {"QUERYBEAT_WINDOW_": SlotUse.WINDOW, "QUERYBEAT_NOMINAL_TIME": SlotUse.TIME}
_TIME_CODE = re.compile(r"%-?[A-Za-z]")


def of(definition: Definition) -> SlotUse:
    """A script that could not be read may hold anything, so it is taken to read the window."""
    if not scripts_of(definition):
        return as_written(definition)
    if definition.scripts_use is None:
        return SlotUse.WINDOW
    return max(as_written(definition), definition.scripts_use)


def as_written(definition: Definition) -> SlotUse:
    """By its steps, macros, inputs and checks. What its script files hold is left out."""
    inputs = rendering.input_texts(definition)
    use = of_texts(rendering.all_texts(definition), definition.macros)
    return max(use, SlotUse.TIME) if any(map(_TIME_CODE.search, inputs)) else use


def of_texts(texts: Iterable[str], macros: Sequence[Macro]) -> SlotUse:
    text = "\n".join(texts)
    uses = _macro_uses(macros)
    found = [uses.get(name, SlotUse.NONE) for name in rendering.names_written(text)]
    found += [use for variable, use in _ENVIRONMENT.items() if variable in text]
    return max(found, default=SlotUse.NONE)


def of_scripts_run_by(run: Run) -> SlotUse:
    """A run keeps its scripts with the macros filled in, so this looks for the macros' values."""
    text = "\n".join(step.text for step in run.steps if step.script_location)
    values = rendering.macro_values(run.job, run.slot, run.id, run.created_at)
    # The window ends at the nominal time, so that value says no more than that the time is read.
    times = {values[name] for name in _TIME_MACROS}
    found = [
        min(use, SlotUse.TIME) if values[name] in times else use
        for name, use in _macro_uses(run.job.macros).items()
        if _shows(text, name, values)
    ]
    return max([*found, of_texts([text], ())])


def _shows(text: str, name: str, values: Mapping[str, str]) -> bool:
    """A date is also part of other macros' values, and counts only where it stands alone."""
    if name == built_in_macros.WINDOW_DATE:
        others = [value for other, value in values.items() if other != name]
        for value in sorted(others, key=len, reverse=True):
            if values[name] in value:
                text = text.replace(value, "")
    return values[name] in text


def _macro_uses(macros: Sequence[Macro]) -> dict[str, SlotUse]:
    """A declared macro reads what the macros in its expression read, and replaces a built-in."""
    uses = dict(built_in_macros.USES)
    for macro in macros:
        with suppress(Invalid):  # Saving reports the syntax error.
            named = uses.keys() & names_in(macro.expression)
            uses[macro.name] = max((uses[name] for name in named), default=SlotUse.NONE)
    return uses


def scripts_of(definition: Definition) -> list[Step]:
    """The steps whose text is in a file. A jar is no text."""
    with_file = [step for step in definition.steps if step.script_location]
    return [step for step in with_file if not str(step.script_location).lower().endswith(".jar")]


def names_a_window_macro(steps: Iterable[Step]) -> bool:
    texts = (text for step in steps for text in rendering.step_texts(step))
    return any(rendering.names_written(text) & _BARE_WINDOW_MACROS for text in texts)


def default_catch_up(use: SlotUse) -> CatchUp:
    return CatchUp.ALL if use is SlotUse.WINDOW else CatchUp.LATEST


def with_default_catch_up(definition: Definition) -> Definition:
    """Work out a `catch_up` that is pending. Any other stays."""
    if definition.catch_up_source is not CatchUpSource.PENDING:
        return definition
    catch_up = default_catch_up(of(definition))
    return replace(definition, catch_up=catch_up, catch_up_source=CatchUpSource.DEFAULT)


def chose_to_skip(definition: Definition) -> bool:
    """Whether its user asked for a `catch_up` that skips slots."""
    if definition.catch_up is not CatchUp.LATEST:
        return definition.catch_up is CatchUp.NONE
    if definition.catch_up_source is CatchUpSource.UNRECORDED:
        # Such a command defaulted to 'all' in that release too, so 'latest' was asked for.
        return names_a_window_macro(definition.steps)
    return definition.catch_up_source is CatchUpSource.USER


def skips_by_default(definition: Definition) -> bool:
    return definition.catch_up is CatchUp.LATEST and not chose_to_skip(definition)

"""Prints a step as a run would send it."""

import shlex
import textwrap

from querybeat.client.definitions import RenderedStep
from querybeat.doors.cli.output import say


def print_step(step: RenderedStep, number: int | None) -> None:
    """`number` is None for a job's only step."""
    if facts := _facts(step, number):
        say(f"    -- {facts[0].upper()}{facts[1:]}")
    if step.text:
        say(textwrap.indent(step.text.strip("\n").rstrip(), "    "))
    if step.is_cut:
        say("    -- Cut here. `querybeat try` shows all of it.")


def _facts(step: RenderedStep, number: int | None) -> str:
    facts = [f"step {number}, on {step.cluster}"] if number else []
    if step.type != "sql":
        facts.append(f"{step.type} program")
    if step.script_location:
        facts.append(f"read from {step.script_location}")
    if step.arguments:
        facts.append(f"arguments {shlex.join(step.arguments)}")
    if step.into:
        facts.append(f"{step.mode} from {step.source or step.cluster} into {step.into}")
    facts += (f"partition {name} = {value}" for name, value in step.partition.items())
    return ", ".join(facts)

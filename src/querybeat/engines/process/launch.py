"""Turns a step into argument lists. No shell ever reads them."""

import re
import shlex
import shutil
from pathlib import Path, PurePosixPath

from querybeat.config import ClusterConfig
from querybeat.engines.process.scratch import Scratch
from querybeat.errors import Invalid, suggest
from querybeat.model.command import Step, StepType

Command = list[str]

_SPARK_FILES = {"python": "main.py", "r": "main.R", "scala": "Main.scala"}
_SPARK_VARIANTS = (*_SPARK_FILES, "cmdline")
_SUFFIXES = {".py": "python", ".r": "r", ".scala": "scala", ".jar": "jar"}
_HADOOP_JARS = {"jar": None, "streaming": "hadoop_streaming_jar", "s3distcp": "s3distcp_jar"}
_PROGRAMS = {StepType.SPARK: "spark_submit", StepType.HADOOP: "hadoop", StepType.PIG: "pig"}
# spark-submit takes no Scala source, but Spark ships with the compiler that matches it.
_COMPILE_SCALA = "--master local --deploy-mode client --class scala.tools.nsc.Main spark-internal"
# The values that Pig reads to their end: in quotes, in backticks, or a word and then a non-word.
_PIG_READS_WHOLE = re.compile(
    r"""
    '(?:\\'|[^'])*+' | "(?:\\"|[^"])*+" | `[^`]*`
    | (?=.) (?:_*[a-zA-Z]\w*)?+ (?:[^"'`a-zA-Z_#=\s][^\r\n]*)?
    """,
    re.VERBOSE | re.ASCII,
)


def check_process(step: Step, cluster: ClusterConfig) -> None:
    """Raise Invalid unless the cluster is set up to run this step."""
    keys = [_PROGRAMS.get(step.type)]
    if step.type is StepType.SPARK and _spark_variant(step) == "cmdline":
        _spark_command_line(step.text)
    if step.type is StepType.HADOOP:
        if step.variant not in _HADOOP_JARS:
            hint = suggest(step.variant or "", _HADOOP_JARS)
            raise Invalid(f"Unknown Hadoop command '{step.variant}'. {hint}")
        if step.variant == "jar" and not (step.arguments or step.script_location):
            raise Invalid("A Hadoop jar command needs the jar as its first argument.")
        keys.append(_HADOOP_JARS[step.variant])
    for key in keys:
        if key and not getattr(cluster, key):
            raise Invalid(
                f"This cluster cannot run that {step.type.title()} command. "
                f"Set `{key}` in its section of querybeat.toml, or choose another cluster.",
                field="cluster",
            )


def commands(step: Step, cluster: ClusterConfig, scratch: Scratch) -> list[Command]:
    """What to run, in order, for a step that passed `check_process`."""
    match step.type:
        case StepType.SHELL:
            text = _text(step, scratch)
            return [[*_interpreter(text), scratch.save_program("script", text), *step.arguments]]
        case StepType.SPARK:
            return _spark(step, list(cluster.spark_submit or ()), scratch)
        case StepType.HADOOP:
            return [[*(cluster.hadoop or ()), "jar", *_hadoop_job(step, cluster, scratch)]]
        case StepType.PIG:
            pig = list(cluster.pig or ())
            for name, value in step.parameters:
                pig += ["-param", f"{name}={_pig_value(value)}"]
            script = scratch.save_program("script.pig", _text(step, scratch))
            return [[*pig, *step.arguments, "-file", script]]
        case StepType.SQL:
            raise ValueError("SQL is not a process command.")


def _pig_value(value: str) -> str:
    """Unquoted, `a b` and `dt=2027` would be cut to `a` and `dt`, and Pig would not say so."""
    if _PIG_READS_WHOLE.fullmatch(value):
        return value
    return '"' + value.replace('"', '\\"') + '"'


def _text(step: Step, scratch: Scratch) -> str:
    """Without the marks of a Windows editor, which a shell would take for part of a word."""
    text = step.text
    if step.script_location and not text:
        try:
            text = Path(scratch.fetch_program(step.script_location)).read_bytes().decode()
        except UnicodeDecodeError:
            raise Invalid(f"{step.script_location} is not text. Save it as UTF-8.") from None
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def _interpreter(script: str) -> Command:
    """Reads `#!` as the kernel would, since the scratch folder may forbid executing files."""
    first_line = script.partition("\n")[0]
    if first_line.startswith("#!") and (named := first_line[2:].strip().split(maxsplit=1)):
        return named
    return [shutil.which("bash") or "/bin/sh"]


def _spark_variant(step: Step) -> str:
    suffix = PurePosixPath(step.script_location or "").suffix.lower()
    if suffix == ".jar" or (not step.variant and suffix in _SUFFIXES):
        return _SUFFIXES[suffix]
    if step.variant not in _SPARK_VARIANTS:
        hint = suggest(step.variant or "", _SPARK_VARIANTS)
        raise Invalid(f"Unknown language '{step.variant or ''}' for a Spark program. {hint}")
    return step.variant


def _spark(step: Step, spark_submit: Command, scratch: Scratch) -> list[Command]:
    submit = [*spark_submit, *step.launcher_arguments]
    variant = _spark_variant(step)
    if variant == "cmdline":
        return [[*submit, *_spark_command_line(_text(step, scratch)), *step.arguments]]
    if variant == "jar":
        return [[*submit, scratch.fetch_program(step.script_location or ""), *step.arguments]]
    program = scratch.save_program(_SPARK_FILES[variant], _text(step, scratch))
    if variant != "scala":
        return [[*submit, program, *step.arguments]]
    jar = str(scratch.programs / "main.jar")
    compiler = [*spark_submit, *_COMPILE_SCALA.split(), "-usejavacp", "-d", jar, program]
    return [compiler, [*submit, jar, *step.arguments]]


def _spark_command_line(text: str) -> Command:
    """The cluster's own `spark_submit` takes the place of the one that the line names."""
    try:
        words = shlex.split(text.replace("\\\r\n", "").replace("\\\n", ""))
    except ValueError as error:
        raise Invalid(f"Cannot read the Spark command line: {str(error).lower()}.") from None
    if words and PurePosixPath(words[0]).name == "spark-submit":
        return words[1:]
    return words


def _hadoop_job(step: Step, cluster: ClusterConfig, scratch: Scratch) -> Command:
    if key := _HADOOP_JARS[step.variant or ""]:
        return [getattr(cluster, key), *step.arguments]
    if step.script_location:
        return [scratch.fetch_program(step.script_location), *step.arguments]
    jar, *arguments = step.arguments
    return [scratch.fetch_program(jar) if "://" in jar else jar, *arguments]

"""Commands that are programs: shell scripts, Spark programs, Hadoop jobs and Pig scripts."""

from querybeat.engines.process.launch import check_process
from querybeat.engines.process.running import run_process, run_program

__all__ = ["check_process", "run_process", "run_program"]

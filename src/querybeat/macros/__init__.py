"""Macros: JavaScript expressions over moment 2.6, evaluated with no way out to Python."""

from querybeat.macros.evaluator import Scope
from querybeat.macros.formats import strftime
from querybeat.macros.parser import RESERVED_WORDS, parse
from querybeat.macros.tokenizer import names_in

__all__ = ["RESERVED_WORDS", "Scope", "names_in", "parse", "strftime"]

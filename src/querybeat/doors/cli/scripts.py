"""Reads SQL as people save it."""

import sys
from pathlib import Path

from querybeat.errors import Invalid


def read_script(path: Path) -> str:
    """`-` is standard input."""
    name = "Standard input" if str(path) == "-" else str(path)
    try:
        if str(path) == "-":
            with open(sys.stdin.fileno(), encoding="utf-8-sig", closefd=False) as stream:
                return stream.read()
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise Invalid(f"{name} is not UTF-8 at byte {error.start}. Save it as UTF-8.") from None
    except OSError as error:
        raise Invalid(f"{name} cannot be read: {error.strerror}.") from None

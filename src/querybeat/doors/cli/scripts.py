"""Reads SQL as people save it."""

import sys
from pathlib import Path

from querybeat.errors import Invalid


def read_script(path: Path, errors: str = "strict") -> str:
    """`-` is standard input. `errors` is as for `open`."""
    name = "Standard input" if str(path) == "-" else str(path)
    try:
        if str(path) == "-":
            with open(
                sys.stdin.fileno(), encoding="utf-8-sig", errors=errors, closefd=False
            ) as stream:
                return stream.read()
        return path.read_text(encoding="utf-8-sig", errors=errors)
    except UnicodeDecodeError as error:
        raise Invalid(f"{name} is not UTF-8 at byte {error.start}. Save it as UTF-8.") from None
    except OSError as error:
        raise Invalid(f"{name} cannot be read: {error.strerror}.") from None

"""Probes made of phrases: drawn from a small grammar, or listed in a file."""

import re
from pathlib import Path

from tests.hiveql.judge.probes import Probe, Shape

_BLANK = re.compile(r"\{([a-z_]+)\}")


def phrase(draw, grammar, name):
    """One of `grammar[name]`, with each `{other}` in it drawn in the same way."""
    return _BLANK.sub(lambda blank: phrase(draw, grammar, blank[1]), draw.choice(grammar[name]))


def listed_beside(module):
    """The probes in the `.sql` file of the module's name: one a line, under `-- <shape>`."""
    probes = []
    for line in filter(None, Path(module).with_suffix(".sql").read_text().splitlines()):
        if line.startswith("--"):
            shape = Shape(line.split()[1].rstrip(":"))
        else:
            probes.append(Probe(line, shape))
    return probes

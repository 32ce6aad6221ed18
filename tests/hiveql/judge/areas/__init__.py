"""Each module here is an area of HiveQL, and has:

- `probe(draw)`, which makes one probe at random;
- `PER_SEED`, how many of those a seed tries, and `RECORDED`, how many `make test` replays;
- `PINNED`, probes that are always tried and replayed;
- `KNOWN`, the differences that we keep.
"""

import importlib
import pkgutil

from tests.hiveql.judge.probes import Draw

NAMES = [module.name for module in pkgutil.iter_modules(__path__)]


def named(name):
    return importlib.import_module(f"{__name__}.{name}")


def drawn(name, seed, count=None):
    area, draw = named(name), Draw(f"{name} {seed}")
    return list(dict.fromkeys(area.probe(draw) for _ in range(count or area.PER_SEED)))


def known_differences():
    return [known for name in NAMES for known in named(name).KNOWN]

"""Digests, checksums and Hive's own hashes."""

from tests.hiveql.judge import texts
from tests.hiveql.judge.probes import CONTAINERS, Probe

PER_SEED = 80
RECORDED = 0
PINNED = texts.pinned(__file__)
KNOWN = []

SLOTS = {
    "call": [
        "<digest>(<message>)",
        "<digest>(<scalar>)",
        "sha2(<message>, <bits>)",
        "<hash>(<scalar>)",
        "<hash>(<value>)",
        "<hash>(<value>, <value>, <value>)",
    ],
    "digest": ["md5", "sha", "sha1", "crc32"],
    "hash": ["hash", "murmur_hash"],
    "bits": ["0", "224", "256", "384", "512", "128", "1", "NULL"],
    # Lengths on both sides of the end of a block.
    "message": ["<text>", "<text>", "bytes", "repeat('x', 50 + id)", "repeat('ö', 53 + id)"],
    "value": [
        "<scalar>",
        "<scalar>",
        "<text>",
        "<container>",
        "array(<scalar>)",
        "map(id, <value>)",
        "struct(<value>, <scalar>)",
    ],
    "text": texts.any_text,
    "scalar": lambda draw: draw.operand(),
    "container": lambda draw: draw.operand(*CONTAINERS),
}


def probe(draw):
    return Probe(texts.filled(draw, "<call>", SLOTS))

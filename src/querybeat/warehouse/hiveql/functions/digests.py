"""Checksums and digests. DuckDB has MD5, SHA-1 and SHA-256, and we spell out the others."""

from dataclasses import dataclass
from functools import cache
from itertools import count, islice

from querybeat.warehouse.hiveql.bindings import bind, joined, where
from querybeat.warehouse.hiveql.functions.binaries import bytes_of, numbers_in
from querybeat.warehouse.hiveql.functions.library import Call, Library
from querybeat.warehouse.hiveql.types import BIGINT, STRING, VOID
from querybeat.warehouse.hiveql.values import NULL, Value, fill, typed

DIGESTS = Library()
function = DIGESTS.function

_ALL_ONES = 2**32 - 1
_CRC_POLYNOMIAL = 0xEDB88320


@function("md5", 1)
def _md5(call: Call) -> Value:
    return fill("md5($1)", STRING, bytes_of(call))


@function("sha1|sha", 1)
def _sha1(call: Call) -> Value:
    return fill("sha1($1)", STRING, bytes_of(call))


def _crc_of_half_byte(remainder: int) -> int:
    for _ in range(4):
        remainder = (remainder >> 1) ^ (_CRC_POLYNOMIAL * (remainder & 1))
    return remainder


@function("crc32", 1)
def _crc32(call: Call) -> Value:
    table = [_crc_of_half_byte(half) for half in range(16)]
    shifted = f"xor(crc >> 4, {table}[(crc & 15) + 1])"
    step = where(where(shifted, crc=shifted), crc="xor(crc, byte)")
    start = f"CAST({_ALL_ONES} AS BIGINT)"
    crc = f"list_reduce({numbers_in('hex($1)')}, lambda crc, byte: {step}, {start})"
    return fill(f"xor({crc}, {_ALL_ONES})", BIGINT, bytes_of(call))


Turns = tuple[int, int, int]


@dataclass(frozen=True, slots=True)
class _Sha2:
    """One family of FIPS 180-4. Words are HUGEINTs, in which their sums cannot overflow."""

    bits: int
    rounds: int
    big_sigmas: tuple[Turns, Turns]
    small_sigmas: tuple[Turns, Turns]

    def digest(self, start: list[int], length: int) -> str:
        """A template of `$message`."""
        digits = self.bits // 4
        # A one bit, zeros up to two words before the end of a block, and the length in bits.
        zeros = f"repeat('0', -(length(written) + {2 + 2 * digits}) & {16 * digits - 1})"
        size = f"lpad(hex(length(written) * 4), {2 * digits}, '0')"
        words = where(
            numbers_in(f"written || '80' || {zeros} || {size}", digits), written="hex($message)"
        )
        blocks = where(
            "list_transform(range(0, len(words), 16), lambda place: words[place + 1:place + 16])",
            words=f"CAST({words} AS HUGEINT[])",
        )
        hashed = f"list_reduce({blocks}, lambda hashed, block: {self._block()}, {_words(start)})"
        shown = f"list_transform({hashed}, lambda word: lpad(hex(word), {digits}, '0'))"
        return f"lower(left({joined(shown)}, {length // 4}))"

    def _block(self) -> str:
        constants = _words(
            [_root_fraction(prime, 3, self.bits) for prime in _primes()[: self.rounds]]
        )
        mixed = f"list_reduce({constants}, lambda s, round_key: {self._round()}, hashed || block)"
        added = f"(word + hashed[place]) & {2**self.bits - 1}"
        return f"list_transform({mixed}[:8], lambda word, place: {added})"

    def _round(self) -> str:
        """`s` holds the eight working words, and then the next sixteen of the schedule."""
        mask = 2**self.bits - 1
        choice = "xor(s[5] & s[6], ~s[5] & s[7])"
        majority = "xor(s[1] & xor(s[2], s[3]), s[2] & s[3])"
        first = f"s[8] + {self._sigma('s[5]', self.big_sigmas[1])} + {choice} + round_key + s[9]"
        second = f"{self._sigma('s[1]', self.big_sigmas[0])} + {majority}"
        early = self._sigma("s[10]", self.small_sigmas[0], shifts_last=True)
        late = self._sigma("s[23]", self.small_sigmas[1], shifts_last=True)
        new_a, new_e = f"(mixed + {second}) & {mask}", f"(mixed + s[4]) & {mask}"
        working = f"[{new_a}, s[1], s[2], s[3], {new_e}, s[5], s[6], s[7]]"
        scheduled = f"[(s[9] + {early} + s[18] + {late}) & {mask}]"
        return where(f"list_concat({working}, s[10:], {scheduled})", mixed=first)

    def _sigma(self, word: str, turns: Turns, shifts_last: bool = False) -> str:
        rotated = [
            f"(({word} >> {turn}) | (({word} & {2**turn - 1}) << {self.bits - turn}))"
            for turn in turns
        ]
        last = f"{word} >> {turns[2]}" if shifts_last else rotated[2]
        return f"xor(xor({rotated[0]}, {rotated[1]}), {last})"


_NARROW = _Sha2(32, 64, ((2, 13, 22), (6, 11, 25)), ((7, 18, 3), (17, 19, 10)))
_WIDE = _Sha2(64, 80, ((28, 34, 39), (14, 18, 41)), ((1, 8, 7), (19, 61, 6)))


def _words(numbers: list[int]) -> str:
    return f"CAST('{numbers}' AS HUGEINT[])"


def _primes() -> list[int]:
    primes = (number for number in count(2) if all(number % each for each in range(2, number)))
    return list(islice(primes, _WIDE.rounds))


def _root_fraction(number: int, degree: int, bits: int) -> int:
    """The first bits after the point, in a root of the number."""
    scaled, root = number << (degree * bits), 0
    for bit in reversed(range(bits + 8)):
        if (root | 1 << bit) ** degree <= scaled:
            root |= 1 << bit
    return root % (1 << bits)


@cache
def _sha2_template(length: int) -> str:
    roots = [_root_fraction(prime, 2, 64) for prime in _primes()[:16]]
    if length == 224:
        return _NARROW.digest([root & _ALL_ONES for root in roots[8:]], length)
    return _WIDE.digest(roots[:8] if length == 512 else roots[8:], length)


@function("sha2", 2)
def _sha2(call: Call) -> Value:
    """NULL for a length that SHA-2 does not have."""
    length = None if call.args[1].type == VOID else call.constant_int(1)
    if length in (0, 256):
        return fill("sha256($1)", STRING, bytes_of(call))
    if length in (224, 384, 512):
        return bind(_sha2_template(length), STRING, message=bytes_of(call))
    return _sha1(call) if length == 1 else typed(NULL, STRING)

"""Cuts text into sentences and words, by the rules of Java's `BreakIterator`."""

from querybeat.warehouse.hiveql.bindings import bind, rewritten
from querybeat.warehouse.hiveql.functions.library import Call, Library
from querybeat.warehouse.hiveql.functions.matching import CUT
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.hiveql.types import STRING, VOID, array_of
from querybeat.warehouse.hiveql.values import Value, text

SENTENCES = Library()

_SPACE = r"\t\r\f\n\x{2028}\p{Zs}"
_CLOSING = r"\p{Pe}\p{Pf}\x22\x27"
_PERIOD, _MARK, _DANDA = r".\x{FF0E}", r"!?\x{3002}\x{FF01}\x{FF1F}", r"\x{964}\x{965}"
_SYMBOL = rf"[^\pL\pN\pM\p{{Cf}},\x{{2029}}{_SPACE}{_CLOSING}{_PERIOD}{_MARK}{CUT}]"
_OPENING = rf"(?:[\x22\x27]|{_SYMBOL})"
_FULL_STOP = f"[{_PERIOD}][{_PERIOD}{_CLOSING}]*"
# The odd groups end a sentence, and the even ones begin the next.
_BREAK = "|".join([
    rf"({_FULL_STOP}[{_SPACE}]+)([\p{{Lu}}\p{{Lt}}\p{{Lm}}\p{{Lo}}])",
    rf"({_FULL_STOP}[{_SPACE}]{{2,}})(\pL)",
    rf"({_FULL_STOP}[{_SPACE}]*)({_OPENING}+\pL)",
    rf"([{_MARK}][{_MARK}{_PERIOD}{_CLOSING}]*[{_SPACE}]*\x{{2029}}?|[{_DANDA}][{_SPACE}]*|\x{{2029}})",
])  # fmt: skip
# Here Java looks for a letter and finds none. It then takes each of these periods for a sentence.
_DEAD_END = (
    rf"(?:[{_SPACE}]{{2,}}{_OPENING}|[\x22\x27]{_SYMBOL})"
    rf"[\pN,{_SPACE}\p{{Pe}}\p{{Pf}}{_PERIOD}{_MARK}]"
)
_OPEN_END = f"(?:[{_SPACE}]+{_OPENING}|{_SYMBOL}){_OPENING}*$"
_UNDECIDED = f"(?:{_FULL_STOP}[{_SPACE}]*{_OPENING}*)*{_FULL_STOP}(?:{_DEAD_END}|{_OPEN_END})"
_PIECES = f"{_UNDECIDED}|[^{_PERIOD}]+|[{_PERIOD}]"

_KANJI = r"\x{3005}\x{4E00}-\x{9FA5}\x{F900}-\x{FA2D}"
_KATAKANA, _HIRAGANA = r"\x{30A1}-\x{30FA}\x{30FD}\x{30FE}", r"\x{3041}-\x{3094}\x{309D}\x{309E}"
_KANA_MARKS = r"\x{3099}-\x{309C}\x{30FB}\x{30FC}"
_LETTERS = rf"(?:[^\PL{_KANJI}{_KATAKANA}{_HIRAGANA}{_KANA_MARKS}][\pM\p{{Cf}}]*)+"
_WORD = rf"{_LETTERS}(?:[\p{{Pd}}\p{{Pc}}\x{{2027}}\x22\x27.]{_LETTERS})*[{_DANDA}]?"
_NUMBER = r"\pN+(?:[\x22\x27,\x{66B}.]\pN+)*"
_AFTER_NUMBER = r"[%&\x{A2}\x{66A}\x{2030}\x{2031}]"
_MIXED = f"(?:{_NUMBER}{_WORD})*(?:{_NUMBER}{_AFTER_NUMBER}?)?"
_TOKEN = "|".join([
    f"[{_KANJI}]+", f"[{_KATAKANA}{_KANA_MARKS}]+", f"[{_HIRAGANA}{_KANA_MARKS}]+",
    rf"(?:{_WORD}|[#.]|[^\P{{Sc}}\x{{A2}}])?{_MIXED}",
])  # fmt: skip


@SENTENCES.function("sentences", 1, 3)
def _sentences(call: Call) -> Value:
    """Only Thai has rules of its own."""
    has_language = len(call.args) > 1 and call.args[1].type != VOID
    if has_language and call.constant_text(1).lower() == "th":
        raise unsupported("sentences() in Thai")
    marked = rf"regexp_replace($content, $sentence_end, '\1\3\5\7{CUT}\2\4\6', 'g')"
    periods_apart = rf"regexp_replace(left(piece, -1), '[{_PERIOD}]', '{CUT}\0{CUT}', 'g')"
    marked = rewritten(marked, _PIECES, f"{periods_apart} || right(piece, 1)")
    sentences = f"list_filter(string_split({marked}, '{CUT}'), lambda sentence: sentence <> '')"
    is_word = r"regexp_matches(token, '^[\pL\p{Nd}]') AND unicode(token) < 65536"
    words = f"list_filter(regexp_extract_all(sentence, $token), lambda token: {is_word})"
    return bind(
        f"list_transform({sentences}, lambda sentence: {words})",
        array_of(array_of(STRING)),
        content=call.arg(0, STRING),
        sentence_end=text(_BREAK),
        token=text(_TOKEN),
    )

"""Upper and lower case as Java has them. DuckDB maps one character to one, and ignores context."""

from functools import cache

from querybeat.warehouse.hiveql.bindings import bind, rewritten, where
from querybeat.warehouse.hiveql.functions.library import Call, Library
from querybeat.warehouse.hiveql.types import STRING
from querybeat.warehouse.hiveql.values import Value, text

LETTER_CASE = Library()
function = LETTER_CASE.function

_IS_ASCII = "strlen($content) = length($content)"
_LONGEST_CAPITAL = 3
_CASED = r"[A-Za-z\x{C0}-\x{D6}\x{D8}-\x{F6}\x{F8}-\x{2AF}\x{386}-\x{52F}\x{1E00}-\x{1FFC}]"
_LAST_SIGMA = rf"({_CASED}[\x{{300}}-\x{{36F}}]*)\x{{3A3}}($|[^{_CASED[1:]})"
_SPACE = r"\t-\r\x1C-\x20"
_DIGRAPHS, _TITLED = "\u01c6\u01c9\u01cc\u01f3", "\u01c5\u01c8\u01cb\u01f2"


@cache
def _growing_letters() -> str:
    """Those whose capital is several letters, such as ß."""
    return "".join(letter for letter in map(chr, range(0x10000)) if len(letter.upper()) > 1)


def upper(content: Value) -> Value:
    letters = _growing_letters()
    capitals = "".join(letter.upper().ljust(_LONGEST_CAPITAL) for letter in letters)
    grown = f"rtrim(substr($capitals, (place - 1) * {_LONGEST_CAPITAL} + 1, {_LONGEST_CAPITAL}))"
    piece = where(f"if(place > 0, {grown}, upper(piece))", place="instr($letters, piece)")
    template = f"""if({_IS_ASCII}, upper($content),
        {rewritten("$content", "(?s)[[:ascii:]]+|.", piece)})"""
    return bind(template, STRING, content=content, letters=text(letters), capitals=text(capitals))


def lower(content: Value) -> Value:
    """A sigma that ends a word has a form of its own, and a dotted I keeps its dot."""
    with_sigmas = f"regexp_replace($content, '{_LAST_SIGMA}', '\\1\u03c2\\2', 'g')"
    with_dots = f"replace({with_sigmas}, '\u0130', 'i\u0307')"
    return bind(f"lower(if({_IS_ASCII}, $content, {with_dots}))", STRING, content=content)


@function("upper|ucase|lower|lcase", 1)
def _in_one_case(call: Call) -> Value:
    source = call.args[0].type
    changed = (upper if call.name.startswith("u") else lower)(call.arg(0, STRING))
    return Value(changed.sql, source if source.is_text else STRING)


@function("initcap", 1)
def _initcap(call: Call) -> Value:
    # Neither ß nor a Georgian letter has a form for titles.
    digraph = f"nullif(translate(piece[1], '{_DIGRAPHS}', '{_TITLED}'), piece[1])"
    title = rf"""if(regexp_matches(piece, '^[\x{{DF}}\x{{10D0}}-\x{{10FF}}]'), piece[1],
        coalesce({digraph}, upper(piece[1])))"""
    words = rewritten("$content", f"[^{_SPACE}]+|[{_SPACE}]+", f"{title} || piece[2:]")
    return bind(words, STRING, content=lower(call.arg(0, STRING)))

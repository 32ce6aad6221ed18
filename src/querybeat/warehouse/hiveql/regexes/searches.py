"""Finds and replaces as Java's `Matcher` does, or fails by name where RE2 cannot."""

import re
from dataclasses import dataclass

from querybeat.warehouse.hiveql import regexes
from querybeat.warehouse.hiveql.bindings import bind, joined, refusal, where
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.hiveql.regexes.reading import (
    FOREIGN_LETTER,
    LINE_END,
    ODD_LINE_END,
    Regex,
    without_groups,
)
from querybeat.warehouse.hiveql.regexes.replacements import Replacement
from querybeat.warehouse.hiveql.types import BOOLEAN, STRING, array_of
from querybeat.warehouse.hiveql.values import Value, boolean, integer, text

_ENDS_A_LINE = f"regexp_matches(right($content, 1), '{LINE_END}')"
_BEFORE_LINE_END = f"regexp_replace($content, '{LINE_END}$', '')"

# A computed pattern reaches RE2 as it is. These are the cases in which RE2 reads it otherwise.
_COMPUTED = rf"""CASE
    WHEN $content IS NULL OR $pattern IS NULL THEN $content
    WHEN TRY(regexp_matches('', $pattern)) IS NULL
        OR regexp_matches($pattern, '\\[v1-9]|\\0\d{{3}}|\(\?[a-z]*U')
        OR regexp_matches(syntax, '\[\^?\]?[^]]*(\[|&&)')
        OR regexp_matches(syntax, '\(\?[a-z]*i') AND strlen($pattern) > length($pattern)
        OR regexp_matches($pattern, '\\[sS]') AND contains($content, chr(11))
        OR regexp_matches(syntax, '[.$]|\(\?[a-z]*m') AND regexp_matches($content, '{ODD_LINE_END}')
        OR regexp_matches(syntax, '[$]|\(\?[a-z]*m') AND ends_with($content, chr(10))
        OR regexp_matches($pattern, '\\[bB]') AND regexp_matches($content, '{FOREIGN_LETTER}')
    THEN error('The embedded engine does not support the regular expression ''' || $pattern
        || ''' where it is computed. Write it as a quoted text, or run this statement on a Hive '
        || 'cluster.')
    ELSE $content END"""

# RE2's own replacing skips an empty match that follows another match, which Java takes. So each
# match is found with the gap before it. After an empty find DuckDB steps over one character, and
# an empty match that came with a gap is found once more.
_IS_FOUND_AGAIN = """place > 1 AND finds[place] = ''
    AND gaps[place - 1] <> '' AND finds[place - 1] = gaps[place - 1]"""
# Java steps over half of a character beyond the BMP, and prints each half as a question mark.
_STEPPED_OVER = """if(
    $fits_anywhere AND unicode(letters[at_letter]) > 65535 AND fillings[place] <> '',
    '?' || fillings[place] || '?', coalesce(letters[at_letter], ''))"""
_OUTPUT = f"""gaps[place] || if({_IS_FOUND_AGAIN}, '', fillings[place])
    || if(finds[place] = '', {_STEPPED_OVER}, '')"""
# `places` has for each character the place of the find that covers it, or that steps over it.
_PLACES = (
    "flatten(list_transform(finds, lambda find, place: repeat([place], greatest(length(find), 1))))"
)
_OUTPUTS = f"""list_transform(places,
    lambda place, at_letter: if(at_letter > 1 AND places[at_letter - 1] = place, '', {_OUTPUT}))"""
_WALK = f"{joined(_OUTPUTS)} || substr($content, len(places) + 1)"
_FILLING = joined(
    "list_transform($parts, lambda part, nth: coalesce(part['words'], captured[nth][place], ''))"
)
_CAPTURED = """list_transform($parts, lambda part: CASE WHEN part['words'] IS NULL THEN coalesce(
    TRY(regexp_extract_all($content, $with_gap, part['number'] + 2)), error($no_group)) END)"""
_REPLACED_ONE_BY_ONE = where(
    where(
        _WALK,
        fillings=f"list_transform(range(1, len(finds) + 1), lambda place: {_FILLING})",
        places=_PLACES,
        letters="string_split($content, '')",
    ),
    finds="regexp_extract_all($content, $with_gap)",
    gaps="regexp_extract_all($content, $with_gap, 1)",
    captured=f"if(regexp_matches($content, $with_gap), {_CAPTURED}, NULL)",
)
_NO_GROUP = text("A regular expression lacks the group that is asked for. Check its number.")


@dataclass(frozen=True, slots=True)
class Search:
    """A pattern. `regex` is what we know of it, unless it is computed."""

    pattern: Value
    regex: Regex | None
    java: Value

    @classmethod
    def of(cls, java: Value) -> "Search":
        if not isinstance(java.literal, str):
            return cls(java, None, java)
        regex = regexes.read(java.literal)
        return cls(text(regex.whole.re2), regex, java)

    @property
    def is_plain(self) -> bool:
        """Whether DuckDB's own functions find the very matches that Java does."""
        regex = self.regex
        return regex is not None and not (
            regex.whole.may_be_empty or regex.whole.has_dollar or regex.has_unsure_ends
        )

    def checked(self, content: Value) -> Value:
        """The text, or a failure if RE2 might search it otherwise than Java."""
        if self.regex is None:
            template = where(_COMPUTED, syntax=r"regexp_replace($pattern, '(?s)\\.', '_', 'g')")
            return bind(template, STRING, content=content, pattern=self.pattern)
        for feature in dict.fromkeys(doubt.feature for doubt in self.regex.doubts):
            signs = [doubt.sign for doubt in self.regex.doubts if doubt.feature == feature]
            content = bind(
                "if(regexp_matches($content, $sign), error($message), $content)",
                STRING,
                content=content,
                sign=text("|".join(signs)),
                message=refusal(f"{feature}, in the regular expression {self.java.literal!r}"),
            )
        return content

    def _check_loops(self, groups: set[int] | None) -> None:
        """For where the extent of a match counts, and of these groups. None stands for any."""
        if self.regex is None:
            return
        unsure = self.regex.unsure_groups
        if self.regex.has_unsure_ends or (unsure if groups is None else unsure & groups):
            where_it_is = f"in the regular expression {self.java.literal!r}"
            raise unsupported(f"a repeated group that can match nothing, {where_it_is}")

    def is_found(self, content: Value) -> Value:
        template = "regexp_matches($content, $pattern)"
        if self.regex and not self.regex.whole.has_dollar:
            return Value(
                f"regexp_matches({self.checked(content).sql}, {self.pattern.sql})", BOOLEAN
            )
        if self.regex:
            earlier = f"regexp_matches({_BEFORE_LINE_END}, $pattern)"
            template = f"{template} OR if({_ENDS_A_LINE}, {earlier}, FALSE)"
        return bind(template, BOOLEAN, content=self.checked(content), pattern=self.pattern)

    def first(self, content: Value, group: Value) -> Value:
        """A group of the first match: NULL if it took no part, and '' if there is no match."""
        number = group.literal if isinstance(group.literal, int) else None
        self._check_loops(None if number is None else {number})
        content = self.checked(content)
        if self.regex and self.regex.whole.has_dollar:
            content = Value(f"{self._apart(content, self.regex).sql}[1]", STRING)
        found = "regexp_extract_all($content, $pattern, $number)"
        if not self.regex or number not in range(self.regex.groups + 1):
            found = f"""CASE WHEN NOT regexp_matches($content, $pattern) THEN []
                WHEN $content || $pattern || $number IS NOT NULL
                THEN coalesce(TRY({found}), error($no_group)) END"""
        template = where("if(len(found) = 0, '', found[1])", found=found)
        arguments = {"pattern": self.pattern, "number": group, "no_group": _NO_GROUP}
        return bind(template, STRING, content=content, **arguments)

    def replaced(self, content: Value, replacement: Replacement) -> Value:
        self._check_loops(replacement.groups)
        regex, content = self.regex, self.checked(content)
        template = f"""CASE WHEN $pattern IS NOT NULL AND $parts IS NOT NULL
            THEN {_REPLACED_ONE_BY_ONE} END"""
        arguments = {"pattern": self.pattern}
        if regex and replacement.re2 and (replacement.is_empty or not regex.whole.may_be_empty):
            template = "regexp_replace($content, $pattern, $rewrite, 'g')"
            arguments["rewrite"] = replacement.re2
        else:
            arguments |= self._for_walking(replacement)
        if regex and regex.whole.has_dollar:
            in_part = template.replace("$content", "stretch")
            template = joined(f"list_transform($stretches, lambda stretch: {in_part})")
            return bind(template, STRING, stretches=self._apart(content, regex), **arguments)
        return bind(template, STRING, content=content, **arguments)

    def _for_walking(self, replacement: Replacement) -> dict[str, Value]:
        if self.regex:
            with_gap = text(f"((?s:.*?))({self.regex.whole.re2})")
            fits_anywhere = boolean(self.regex.whole.fits_anywhere)
        else:
            with_gap = bind("'((?s:.*?))(' || $pattern || ')'", STRING, pattern=self.pattern)
            in_the_middle = "len(regexp_extract_all(chr(1) || chr(1), $pattern)) = 3"
            fits_anywhere = bind(f"TRY({in_the_middle})", BOOLEAN, pattern=self.pattern)
        return {
            "with_gap": with_gap,
            "fits_anywhere": fits_anywhere,
            "parts": replacement.parts,
            "no_group": _NO_GROUP,
        }

    def _apart(self, content: Value, regex: Regex) -> Value:
        """The text in a list: cut before its last line end, if Java's `$` would match there."""
        dollar = re.compile(r"(?<!\(\?m:)\$")
        marked, marks = dollar.subn(lambda _: f"({LINE_END})?$", without_groups(regex.whole.re2))
        uses_a_mark = """list_bool_or(list_transform(range(1, $marks + 1), lambda mark:
            list_count(regexp_extract_all($content, $marked, CAST(mark AS INTEGER))) > 0))"""
        line_end = f"regexp_extract($content, '{LINE_END}$')"
        cut = f"[{_BEFORE_LINE_END}, {line_end}]"
        if regex.whole.may_be_empty or re.search(r"(?<!\[)\^|\\[ABb]", regex.whole.re2):
            # Searched by itself, the line end would pass for the start of a text.
            cut = f"if(regexp_matches({line_end}, $at_start), error($message), {cut})"
        template = f"""CASE WHEN NOT {_ENDS_A_LINE} THEN [$content] WHEN {uses_a_mark} THEN {cut}
            WHEN $content IS NOT NULL THEN [$content] END"""
        arguments = {
            "marked": text(marked),
            "marks": integer(marks),
            "at_start": text(f"^(?:{regex.whole.re2})"),
            "message": refusal(
                f"the regular expression {self.java.literal!r} at a text's last line end"
            ),
        }
        return bind(template, array_of(STRING), content=content, **arguments)

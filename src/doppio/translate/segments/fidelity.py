"""Rules that check what a translation says, and name the remedies for another try."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import regex

from doppio.languages.pairs import Languages
from doppio.text import checks
from doppio.text.names import has_name
from doppio.text.numbers import PERCENT, Number, compare_numbers, find_numbers, local_form
from doppio.text.placeholders import prose_of
from doppio.text.segments import Segment
from doppio.translate.segments.base import Fault, Remedy, Rewritten, SegmentRule
from doppio.translate.segments.lexicon import Lexicon
from doppio.translate.segments.masks import with_remedies
from doppio.translate.segments.passages import Passage

if TYPE_CHECKING:
    from doppio.translate.glossary import Glossary

# An acronym; a word with a capital inside a sentence; or a short word alone, which was an acronym
# if its line was in capitals.
_MAYBE_A_NAME = regex.compile(
    r"\b(?:\p{Lu}+&\p{Lu}+|\p{Lu}{2,}s?|(?<=[\p{L},] ['\"(]?)\p{Lu}\p{Ll}{2,}"
    r"|\A\p{Lu}\p{Ll}{2,3}\Z)\b"
)
_MAYBE_AN_ADJECTIVE = regex.compile(r"(?<=\b\p{Ll}+ )\p{L}+ \p{Ll}")  # "a Mexican flag"


class Numbers(SegmentRule):
    """No number is changed, lost or made up. It may take the target language's form."""

    def __init__(self, languages: Languages) -> None:
        self._languages = languages

    def check(self, passage: Passage, output: str) -> Iterator[Fault]:
        if not output:
            return
        lost, invented = compare_numbers(passage.text, output, self._languages)
        if not any(map(str.isalpha, prose_of(output))):  # "7 days" has become "7"
            lost = find_numbers(passage.text, self._languages.src)
        for number in lost:
            span, remedy = _masked(number, passage.text, self._languages)
            yield Fault("number", span, (remedy,))
        yield from (Fault("number") for _ in invented[len(lost) :])


class NumberSlots(SegmentRule):
    """A model of a small corpus has seen many variables and few numbers, so it reads those as such.

    A 1 stays, since it makes its noun singular, and so does a number inside a word or a term.
    """

    def __init__(self, languages: Languages, glossary: Glossary | None) -> None:
        self._languages, self._glossary = languages, glossary

    def prepare(self, line: str, segment: Segment) -> Rewritten | None:
        numbers = [
            each
            for each in find_numbers(line, self._languages.src)
            if each.value != "1" and _stands_alone(each, line)
        ]
        if numbers and self._glossary is not None:
            terms = self._glossary.find(line)
            numbers = [n for n in numbers if not any(t.start <= n.start < t.end for t in terms)]
        masks = dict(_masked(each, line, self._languages) for each in numbers)
        return with_remedies(line, masks) if masks else None


class PluralCounts(SegmentRule):
    """A plural form is translated with a count that takes that form, in its variable's place."""

    def __init__(self, languages: Languages) -> None:
        self._languages = languages

    def prepare(self, line: str, segment: Segment) -> Rewritten | None:
        form = segment.plural
        if form is None or not form.variable or form.variable not in line:
            return None
        variable, count = form.variable, str(form.example)
        counted, times = line.replace(variable, count), line.count(variable)
        if [each.text for each in find_numbers(counted, self._languages.src)].count(count) != times:
            return None  # it could not be told from another number, or has run into one

        def undo(translation: str) -> str:
            found = [n for n in find_numbers(translation, self._languages.tgt) if n.value == count]
            for each in reversed(found[:times]):
                translation = translation[: each.start] + variable + translation[each.end :]
            # It is missing only where nothing is tried again, as in a sample.
            return " ".join([*[variable] * (times - len(found)), translation])

        return Rewritten(counted, undo)


class Names(SegmentRule):
    """Identifiers, file names and product names come through as they are spelt.

    For a model of a small corpus, so do the acronyms and capitalised words that it never saw.
    """

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon

    def check(self, passage: Passage, output: str) -> Iterator[Fault]:
        if not output:
            return
        for name in checks.lost_names(passage.text, output):
            yield Fault("name", name.span(), (Remedy(name[0]),))
        for word in (
            _MAYBE_A_NAME.finditer(prose_of(passage.text)) if self._lexicon.is_small else ()
        ):
            is_acronym = not word[0][1].islower()
            is_marked = is_acronym or self._lexicon.capitals_mark_names
            if is_marked and self._lexicon.is_unknown(word[0]) and not has_name(output, word[0]):
                remedies = self._remedies(word, passage.text, is_acronym)
                yield Fault("name", word.span(), remedies, unless_sure=not is_acronym)

    def _remedies(self, word: regex.Match[str], text: str, is_acronym: bool) -> tuple[Remedy, ...]:
        if is_acronym:
            return (Remedy(word[0]),)
        as_word = Remedy(word[0].lower(), is_masked=False)  # it may be a word of a title
        if not self._lexicon.knows_slots and _MAYBE_AN_ADJECTIVE.match(word.string, word.start()):
            return (as_word,)  # a copy at a guessed place would spoil a right translation
        return as_word, Remedy(word[0], problem="untranslated" if word[0] == text else "")


class Terms(SegmentRule):
    """A glossary's terms are used.

    The model first reads the wanted term in the source, so that it can inflect it. If it loses it
    even so, the term is put in as it is listed.
    """

    def __init__(self, glossary: Glossary) -> None:
        self._glossary = glossary

    def check(self, passage: Passage, output: str) -> Iterator[Fault]:
        for match in self._glossary.find(prose_of(passage.text)) if output else ():
            if self._glossary.has_term(output, match):
                continue
            given, term = passage.text[match.start : match.end], match.translations[0]
            remedies = [Remedy(term, problem="inflection" if match.is_inflected else "")]
            if term != given:
                is_first = match.start == 0 and given[0].isupper() and term.islower()
                shown = term.capitalize() if is_first else term
                remedies.insert(0, Remedy(shown, is_masked=False))
            yield Fault("term", (match.start, match.end), tuple(remedies))


class Completeness(SegmentRule):
    """A translation says all of its source, once, and in the target language."""

    def __init__(self, languages: Languages) -> None:
        self._languages = languages

    def check(self, passage: Passage, output: str) -> Iterator[Fault]:
        if not output:
            return
        if checks.has_repetition(passage.text, output, self._languages):
            yield Fault("repetition")
        if checks.has_omission(passage.text, output):
            yield Fault("omission")
        if checks.is_untranslated(passage.text, output):
            yield Fault("untranslated", is_doubtful=True)  # it may be a title or a quotation


def _masked(number: Number, text: str, languages: Languages) -> tuple[tuple[int, int], Remedy]:
    """Return a number's span, with any percent sign, and the mask that keeps it."""
    sign = PERCENT.match(text, number.end)
    span = number.start, sign.end() if sign else number.end
    return span, Remedy(local_form(number, languages) + (sign[0] if sign else ""))


def _stands_alone(number: Number, text: str) -> bool:
    before, after = text[number.start - 1 : number.start], text[number.end : number.end + 1]
    return before in ("", " ", "(") and not after.isalpha() and after not in ("-", "/", "_")

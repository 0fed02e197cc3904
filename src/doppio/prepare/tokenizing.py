"""Stage 2: cleans the training pairs, and tokenises them and the dev set."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import replace

from doppio.config.settings import Settings
from doppio.corpus.checks import checked
from doppio.errors import DoppioError
from doppio.experiment.layout import DataFolder, SplitFolder
from doppio.formats.pairs import Pair
from doppio.formats.reading import ReadContext
from doppio.io.files import atomic_text
from doppio.io.lines import count_lines, read_lines
from doppio.io.parts import Part
from doppio.languages.foreign import PairCheck, words_of
from doppio.languages.guess import ScriptCheck
from doppio.languages.pairs import Languages
from doppio.prepare import dropped
from doppio.prepare.cleaning_report import CleaningReport
from doppio.prepare.text_files import has_origins, read_text
from doppio.prepare.token_counts import counting_into
from doppio.prepare.token_files import TokenPair
from doppio.runtime.progress import tracked
from doppio.text.codecs.base import codec_class
from doppio.text.corpus_tags import split_tag
from doppio.text.placeholders import find_shared
from doppio.text.tokens import normalize, symbol

_SYMBOL = re.compile(symbol(r"\w+"))  # a token by itself, or inside one that only spaces cut


def tokenize_part(
    data: DataFolder,
    languages: Languages,
    settings: Settings,
    part: Part,
    accepted: frozenset[str] = frozenset(),
) -> None:
    """Clean and tokenise one job's share. `accepted` names faults that do not stop the run."""
    if part.number == 1:
        tags = tuple(settings.importing.corpus_tags)
        _check_sets(data, ReadContext(languages, accepted=accepted, tags=tags))
    cleaner = _Cleaner(languages, settings, accepted)
    train = data.split("train")
    with (
        atomic_text(part.path(train.dropped("clean"))) as listing,
        counting_into(part.path(train.token_counts)) as tally,
    ):
        for name in data.model_splits:
            folder = data.split(name)
            with atomic_text(part.path(folder.tokens)) as output:
                for pair in _share_of(folder, languages, part):
                    tokens = cleaner.tokenize(pair)
                    if name == "train":
                        if reason := cleaner.reason_to_drop(pair, tokens):
                            dropped.list_dropped(listing, reason, pair)
                            continue
                        tally.add_each(tokens.source + tokens.target)
                    output.write(tokens.to_line())


def _check_sets(data: DataFolder, reading: ReadContext) -> None:
    """Check each set as stage 1 would, since files that were made by hand have not been there."""
    languages = reading.languages
    for name in data.splits:
        folder = data.split(name)
        source = folder.text(languages.src)
        size = count_lines(source)
        pairs = read_text(folder, languages)
        if not has_origins(folder, size):
            pairs = checked(pairs, str(source), reading)
        if not sum(1 for _ in pairs):
            raise DoppioError(f"{source} is empty. Each set needs at least one pair.")
    if reading.warnings:
        report = CleaningReport.load(data) or CleaningReport(0, 0, [], {}, [])
        warnings = list(dict.fromkeys(report.warnings + reading.warnings))
        replace(report, warnings=warnings).save(data)


def _share_of(folder: SplitFolder, languages: Languages, part: Part) -> Iterator[Pair]:
    """Yield one part's share of a set's pairs, with their origins."""
    size = count_lines(folder.text(languages.src))
    pairs = part.take(read_text(folder, languages), size)
    if has_origins(folder, size):
        origins = part.take(read_lines(folder.origins), size)
        pairs = (pair._replace(origin=at) for pair, at in zip(pairs, origins, strict=True))
    return tracked(pairs, len(part.span(size)), "pairs")


class _Cleaner:
    """Cuts pairs with the codec's pre-tokeniser, and says which ones training should not get."""

    def __init__(self, languages: Languages, settings: Settings, accepted: frozenset[str]) -> None:
        self._settings, self._drops_empty = settings.cleaning, settings.importing.drop_empty
        self._tags = settings.importing.corpus_tags  # the dev set may have them typed
        codes = languages.src, languages.tgt
        pre_tokenizer = codec_class(settings.vocabulary.vocabulary).pre_tokenizer
        self._source, self._target = (pre_tokenizer(c, self._settings.split_cjk) for c in codes)
        self._scripts = [ScriptCheck(code) for code in codes]
        self._check = PairCheck(languages)
        # A corpus that was accepted with such a fault is meant as it is.
        self._drops_copies = self._settings.drop_untranslated and "copies" not in accepted
        is_meant = not accepted.isdisjoint({"language", "swapped", "script", "copies", "keys"})
        self._drops_foreign = self._settings.drop_wrong_language and not is_meant

    def tokenize(self, pair: Pair) -> TokenPair:
        source = split_tag(pair.source, self._tags)[1] if self._tags else pair.source
        source, target = normalize(source), normalize(pair.target)
        # A slot with no copy would teach the model that slots may stand for words.
        in_source, in_target = find_shared(source, target)
        return TokenPair(
            pair.origin,
            self._source.tokenize(source, in_source),
            self._target.tokenize(target, in_target),
        )

    def reason_to_drop(self, pair: Pair, tokens: TokenPair) -> str | None:
        settings = self._settings
        if not (pair.source.strip() and pair.target.strip()):
            return dropped.EMPTY if self._drops_empty else None
        if max(len(tokens.source), len(tokens.target)) > (settings.max_length or math.inf):
            return dropped.TOO_LONG
        if 0 < settings.max_length_ratio < dropped.length_ratio(pair.source, pair.target):
            return dropped.RATIO
        for check, side in zip(self._scripts, (tokens.source, tokens.target), strict=True):
            words = _SYMBOL.sub(" ", " ".join(side))
            if settings.drop_wrong_script and check.is_wrong(words):
                return dropped.WRONG_SCRIPT
        if not (self._drops_copies or self._drops_foreign):
            return None
        source, target = words_of(pair.source), words_of(pair.target)
        if self._drops_copies and self._check.is_untranslated(source, target):
            return dropped.UNTRANSLATED
        if self._drops_foreign and self._check.is_foreign(source, target):
            return dropped.WRONG_LANGUAGE
        return None

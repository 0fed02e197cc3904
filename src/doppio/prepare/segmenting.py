"""Stage 3: learns the joint BPE and vocabulary, and cuts the tokens into pieces."""

from __future__ import annotations

import logging

from doppio.corpus.pairs import Languages, Pair
from doppio.files import atomic_folder, atomic_text
from doppio.layout import MODEL_SPLITS, DataFolder
from doppio.parts import Part
from doppio.prepare.dropped import list_dropped
from doppio.prepare.token_files import TokenPair, read_token_counts, read_token_pairs
from doppio.settings import Settings
from doppio.text.lang import Lang
from doppio.text.tokens import to_text, to_units

log = logging.getLogger(__name__)


def learn_lang(data: DataFolder, languages: Languages, settings: Settings) -> None:
    counts = read_token_counts(data.split("train").token_counts)
    max_length, merges = settings.cleaning.max_length, settings.vocabulary.bpe_merges
    lang = Lang.learn(languages.src, languages.tgt, max_length, counts, merges)
    with atomic_folder(data.lang) as folder:
        lang.save(folder)
    learnt = lang.codes.count("\n") - 1
    log.info("%s merges make a vocabulary of %s", f"{learnt:,}", f"{len(lang.vocabulary):,}")


def segment_part(data: DataFolder, part: Part) -> None:
    lang = Lang.load(data.lang)
    with atomic_text(part.path(data.split("train").dropped("bpe"))) as dropped:
        for name in MODEL_SPLITS:
            folder = data.split(name)
            with atomic_text(part.path(folder.pieces)) as output:
                for origin, *sides in read_token_pairs(folder.tokens, part):
                    source, target = map(lang.segment, sides)
                    if name == "train" and max(len(source), len(target)) > lang.max_length:
                        pair = Pair(to_text(to_units(source)), to_text(to_units(target)), origin)
                        list_dropped(dropped, "too long after BPE", pair)
                    else:
                        output.write(TokenPair(origin, source, target).to_line())

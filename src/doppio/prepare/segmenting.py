"""Stage 3: learns the vocabulary, and cuts the tokens into its pieces."""

from __future__ import annotations

import contextlib
import logging
import math
from itertools import islice

from doppio.corpus.pairs import Languages, Pair
from doppio.errors import DoppioError
from doppio.files import atomic_folder, atomic_text
from doppio.layout import MODEL_SPLITS, DataFolder, SplitFolder
from doppio.parts import Part
from doppio.prepare.dropped import TOO_MANY_PIECES, list_dropped
from doppio.prepare.token_counts import CountsFile
from doppio.prepare.token_files import TokenPair, count_pairs, read_token_pairs
from doppio.settings import Settings
from doppio.text.characters import Characters
from doppio.text.lang import Lang
from doppio.text.subwords import Subwords
from doppio.text.tokens import to_text, to_units
from doppio.text.vocabulary import Vocabulary
from doppio.text.wordpieces import Wordpieces
from doppio.text.words import Words

log = logging.getLogger(__name__)

_MOST_PAIRS_FOR_SUBWORDS = 500_000  # bounds the time and memory of the one job that learns them


def learn_lang(data: DataFolder, languages: Languages, settings: Settings) -> None:
    train, split_cjk = data.split("train"), settings.cleaning.split_cjk
    source: Vocabulary
    target: Vocabulary
    if settings.vocabulary.vocabulary == "word":
        size = settings.vocabulary.vocabulary_size
        source = Words.learn((p.source for p in read_token_pairs(train.tokens)), size, split_cjk)
        target = Words.learn((p.target for p in read_token_pairs(train.tokens)), size, split_cjk)
        sizes = f"{len(source):,} ({languages.src}) and {len(target):,} ({languages.tgt})"
        log.info("the vocabularies have %s words", sizes)
    elif settings.vocabulary.vocabulary == "char":
        source = target = Characters.learn(CountsFile(train.token_counts), split_cjk)
        log.info("the characters make a vocabulary of %s", f"{len(source):,}")
    elif settings.vocabulary.vocabulary == "subword":
        source = target = _learn_wordpieces(train, settings.vocabulary.vocabulary_size, split_cjk)
    else:
        counts, merges = CountsFile(train.token_counts), settings.vocabulary.bpe_merges
        source = target = Subwords.learn(counts, merges, split_cjk)
        learnt = source.codes.count("\n") - 1
        log.info("%s merges make a vocabulary of %s", f"{learnt:,}", f"{len(source):,}")
    lang = Lang(languages.src, languages.tgt, settings.cleaning.longest_input, source, target)
    with contextlib.suppress(DoppioError):
        old = Lang.load(data.lang)
        if (old.digest, old.max_length) == (lang.digest, lang.max_length):
            return  # rewritten in a newer format, it would look changed to the shards
    with atomic_folder(data.lang) as folder:
        lang.save(folder)


def _learn_wordpieces(train: SplitFolder, size: int, split_cjk: bool) -> Wordpieces:
    stride = max(1, math.ceil(count_pairs(train.tokens) / _MOST_PAIRS_FOR_SUBWORDS))
    if stride > 1:
        log.info("the subwords are learnt from one pair in %d", stride)
    pairs = islice(read_token_pairs(train.tokens), 0, None, stride)
    sample = (side for pair in pairs for side in (pair.source, pair.target))
    tokens = (token for token, _ in CountsFile(train.token_counts).items())
    learnt = Wordpieces.learn(tokens, sample, size, split_cjk)
    log.info("%s subwords come nearest to vocabulary_size=%d", f"{len(learnt):,}", size)
    return learnt


def segment_part(data: DataFolder, part: Part, max_length: int) -> None:
    lang = Lang.load(data.lang)
    longest = max_length or math.inf
    with atomic_text(part.path(data.split("train").dropped("bpe"))) as dropped:
        for name in MODEL_SPLITS:
            folder = data.split(name)
            with atomic_text(part.path(folder.pieces)) as output:
                for origin, *sides in read_token_pairs(folder.tokens, part):
                    source, target = lang.source.segment(sides[0]), lang.target.segment(sides[1])
                    if name == "train" and max(len(source), len(target)) > longest:
                        texts = [to_text(to_units(side, lang.split_cjk)) for side in sides]
                        list_dropped(
                            dropped, TOO_MANY_PIECES[lang.kind], Pair(texts[0], texts[1], origin)
                        )
                    else:
                        output.write(TokenPair(origin, source, target).to_line())

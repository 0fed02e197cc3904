"""Stage 2: cleans the training pairs, and tokenises them and the dev set."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from doppio.corpus.pairs import Languages, Pair
from doppio.corpus.parallel import ParallelFiles
from doppio.errors import DoppioError
from doppio.files import atomic_text
from doppio.layout import MODEL_SPLITS, SPLITS, DataFolder, SplitFolder
from doppio.lines import count_lines, read_lines
from doppio.parts import Part
from doppio.prepare.dropped import list_dropped
from doppio.prepare.token_files import TokenPair, write_token_counts
from doppio.schema import CleanSettings
from doppio.text.placeholders import find_copies, find_placeholders
from doppio.text.tokenizer import Tokenizer
from doppio.text.tokens import normalize, to_tokens

# Lengths are compared with this added, since "OK" may fairly become "Einverstanden".
_RATIO_SLACK = 10


def tokenize_part(
    data: DataFolder, languages: Languages, settings: CleanSettings, part: Part
) -> None:
    tokenizers = Tokenizer(languages.src), Tokenizer(languages.tgt)
    # Reading a set whole checks it. Hand-made files have not been through stage 1.
    sizes = {name: sum(1 for _ in _files(data.split(name), languages).read()) for name in SPLITS}
    if empty := [data.split(name).text(languages.src) for name in SPLITS if not sizes[name]]:
        raise DoppioError(f"{empty[0]} is empty. Each set needs at least one pair.")
    train = data.split("train")
    counts: Counter[str] = Counter()
    with atomic_text(part.path(train.dropped("clean"))) as dropped:
        for name in MODEL_SPLITS:
            folder = data.split(name)
            with atomic_text(part.path(folder.tokens)) as output:
                for pair in part.take(_read(folder, languages, sizes[name]), sizes[name]):
                    tokens = _tokenize(pair, *tokenizers)
                    if name == "train":
                        if reason := _reason_to_drop(pair, tokens, settings):
                            list_dropped(dropped, reason, pair)
                            continue
                        counts.update(tokens.source + tokens.target)
                    output.write(tokens.to_line())
    write_token_counts(part.path(train.token_counts), counts)


def _files(folder: SplitFolder, languages: Languages) -> ParallelFiles:
    return ParallelFiles(
        folder.text(languages.src), folder.text(languages.tgt), ignores_blank_ending=False
    )


def _read(folder: SplitFolder, languages: Languages, size: int) -> Iterator[Pair]:
    pairs = _files(folder, languages).read()
    if not folder.origins.is_file() or count_lines(folder.origins) != size:
        return pairs  # made or edited by hand, so the text files are the origin
    origins = read_lines(folder.origins)
    return (pair._replace(origin=origin) for pair, origin in zip(pairs, origins, strict=True))


def _tokenize(pair: Pair, for_source: Tokenizer, for_target: Tokenizer) -> TokenPair:
    source, target = normalize(pair.source), normalize(pair.target)
    placeholders = find_placeholders(source)
    return TokenPair(
        pair.origin,
        to_tokens(for_source.split(source, placeholders)),
        to_tokens(for_target.split(target, find_copies(target, placeholders))),
    )


def _reason_to_drop(pair: Pair, tokens: TokenPair, settings: CleanSettings) -> str | None:
    shorter, longer = sorted((len(pair.source.strip()), len(pair.target.strip())))
    if not shorter:
        return "empty"
    if max(len(tokens.source), len(tokens.target)) > settings.max_length:
        return "too long"
    if 0 < settings.max_length_ratio < (longer + _RATIO_SLACK) / (shorter + _RATIO_SLACK):
        return "length ratio"
    return None

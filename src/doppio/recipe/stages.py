"""The one description of each translation stage: what it reads, and what it leaves."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from doppio.corpus.downloads.fetching import local_copy
from doppio.corpus.downloads.listing import CorpusListing
from doppio.jobs.stamps import Stage
from doppio.layout import MODEL_SPLITS, SPLITS
from doppio.recipe.options import Options
from doppio.settings import Settings, flatten

DOWNLOAD, IMPORT, TRAIN, LAST = 0, 1, 5, 8
Files = dict[str, Path]  # by label


def describe_stages(
    options: Options,
    settings: Settings,
    listing: CorpusListing,
    own_files: Mapping[str, list[Path]],
) -> list[Stage]:
    """`own_files` are those behind --train, --dev and --test."""
    data, experiment, languages = options.data_folder, options.experiment, options.languages
    pair = {"src": languages.src, "tgt": languages.tgt}
    train, test = data.split("train"), data.split("test")

    def in_data(*paths: Path) -> Files:
        return {str(path.relative_to(data.path)): path for path in paths}

    def in_experiment(*paths: Path) -> Files:
        return {str(path.relative_to(experiment.path)): path for path in paths}

    def text(splits: Iterable[str]) -> Files:
        return in_data(*(data.split(name).text(side) for name in splits for side in pair.values()))

    stages: list[Stage] = []

    def add(
        name: str, values: dict[str, Any], inputs: Mapping[str, Path | list[Path]], outputs: Files
    ) -> None:
        number = len(stages)
        root = data.path if number < TRAIN else experiment.path
        logs = (experiment.hypotheses.parent if name in ("decode", "score") else root) / "log"
        reads = {k: [*map(str, v if isinstance(v, list) else [v])] for k, v in inputs.items()}
        leaves = {label: str(path) for label, path in outputs.items()}
        editable = number == IMPORT
        stages.append(Stage(number, name, str(root), str(logs), values, reads, leaves, editable))

    wanted = listing.downloads_for(languages)
    checksums = {file.name: file.sha256 for file in wanted}
    downloads = {file.name: local_copy(file, Path(options.downloads)) for file in wanted}
    origins = {f"{split} set": _origin(split, options, listing, checksums) for split in SPLITS}
    corpus = {f"the {split} data": files for split, files in own_files.items()}
    tokens = in_data(train.token_counts, *(data.split(name).tokens for name in MODEL_SPLITS))
    pieces = in_data(data.lang, *(data.split(name).pieces for name in MODEL_SPLITS))
    trained = in_experiment(experiment.training)
    model = in_experiment(experiment.model)
    hypotheses = in_experiment(experiment.hypotheses)
    reports = in_experiment(experiment.scores, experiment.results, experiment.report)
    training = flatten(settings.body, settings.training, settings.budget)

    add("download", checksums, {}, downloads)
    add("import", pair | origins | flatten(settings.importing), corpus, text(SPLITS))
    add("tokenize", pair | flatten(settings.cleaning), text(MODEL_SPLITS), tokens)
    add("bpe", pair | flatten(settings.cleaning, settings.vocabulary), tokens, pieces)
    add("shard", flatten(settings.sharding), pieces, in_data(data.records))
    add("train", training, in_data(data.manifest), trained)
    add("export", flatten(settings.export), trained, model)
    add("decode", flatten(settings.decoding), model | in_data(test.text(languages.src)), hypotheses)
    add("score", flatten(settings.decoding), hypotheses | model | trained | text(["test"]), reports)
    return stages


def _origin(split: str, options: Options, listing: CorpusListing, checksums: dict[str, str]) -> str:
    if getattr(options, split):
        return f"--{split}"
    names = [] if options.train else listing.sources(split, options.languages)
    if not names:
        return "held out"
    # Stage 0 has checked the downloads, so their checksums stand in for them.
    digest = hashlib.sha256(repr((names, sorted(checksums.values()))).encode()).hexdigest()
    return f"{listing.name} download {digest[:12]}"

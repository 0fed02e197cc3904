"""A problem's text or ids through the one search, by the original's rules."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from doppio.decode.batching import longest_first, padded
from doppio.decode.forcing import Forcer
from doppio.decode.search import BeamSearch, Hypothesis, Sampling
from doppio.lines import one_line
from doppio.models.model import SequenceModel
from doppio.progress import Progress
from doppio.t2t.decode_options import DecodeOptions
from doppio.t2t.encoders import EOS_ID, PAD_ID
from doppio.t2t.run import Run

_SCORED_AT_ONCE = 32


class Output(NamedTuple):
    text: str
    score: float


class Decoder:
    def __init__(
        self,
        run: Run,
        model: SequenceModel,
        options: DecodeOptions,
        inputs_of: int,
        targets_of: int,
    ) -> None:
        self._options, self._model = options, model
        self._reading, self._writing = run.problems[inputs_of], run.problems[targets_of]
        self._task = inputs_of if inputs_of == targets_of else model.add_task(inputs_of, targets_of)
        self._search = BeamSearch(model, self._task, ends_at_limit=False)
        self.has_inputs = self._reading.input_encoder is not None
        self._temperature = getattr(run.hparams, "sampling_temp", 1.0)
        wants_samples = (run.samples and options.beam_size == 1) or not self.has_inputs
        self.samples = wants_samples and self._temperature > 0
        self.longest_input = run.longest_input

    def encode(self, text: str) -> list[int]:
        """Without inputs, the text is the start of the output."""
        encoder = self._reading.input_encoder if self.has_inputs else self._writing.target_encoder
        assert encoder is not None
        ids, most = encoder.encode(text), self._options.max_input_size
        return ids[: max(most - 1, 1)] if most > 0 else ids

    def text_of(self, ids: Sequence[int], are_inputs: bool = False) -> str:
        """On one line and without a tab, since those part the fields of the output."""
        encoder = self._reading.input_encoder if are_inputs else self._writing.target_encoder
        if encoder is None:
            return ""
        return one_line(encoder.decode(ids)).replace("\t", " ")

    def pieces(self, ids: Sequence[int]) -> int:
        """How many an input is cut into. An empty one has none, and so an empty output."""
        return -(-len(ids) // self.longest_input) if self.has_inputs else 1

    def decode(
        self, sources: Sequence[Sequence[int]], seed: Sequence[int] = (), extra: int | None = None
    ) -> list[list[Output]]:
        """The best output, or all beams, of each source, which has no end id."""
        parts = [
            (number, ids[at * len(ids) // count : (at + 1) * len(ids) // count])
            for number, ids in enumerate(sources)
            for count in [self.pieces(ids)]
            for at in range(count)
        ]
        found: dict[int, list[Hypothesis]] = {}
        progress = Progress()
        for chosen in longest_first([len(ids) for _, ids in parts], self._options.batch_size):
            seeds = [[self._options.seed, *seed, parts[index][0]] for index in chosen]
            results = self._find([parts[index][1] for index in chosen], seeds, extra)
            found.update(zip(chosen, results, strict=True))
            progress.update(len(found) / len(parts), f"{len(found):,} lines")
        outputs: list[list[Output]] = [[] for _ in sources]
        for index, (number, _) in enumerate(parts):
            beams = [Output(self.text_of(each.ids), each.score) for each in found[index]]
            before = outputs[number]
            outputs[number] = [
                Output(f"{start.text} {rest.text}", start.score + rest.score)
                for start, rest in zip(before, beams, strict=False)
            ] or beams
        return [each or [Output("", 0.0)] for each in outputs]

    def mean_losses(self, pairs: Sequence[tuple[list[int], list[int]]]) -> list[float]:
        """Of each (source, target), both without the end id."""
        forcer, losses = Forcer(self._model, self._task), [0.0] * len(pairs)
        for chosen in longest_first([max(map(len, pair)) for pair in pairs], _SCORED_AT_ONCE):
            inputs = padded([self._as_input(pairs[index][0]) for index in chosen], PAD_ID)
            targets = [[*pairs[index][1], EOS_ID] for index in chosen]
            scores = forcer(inputs, padded(targets, PAD_ID)).log_probability
            for index, ids, row in zip(chosen, targets, scores, strict=True):
                losses[index] = -float(row[: len(ids)].mean())
        return losses

    def _as_input(self, ids: Sequence[int]) -> list[int]:
        """As in the shards, which is what the model has seen."""
        if not self.has_inputs:
            return []
        return [*ids, EOS_ID] if self._reading.inputs_end_in_eos or not ids else list(ids)

    def _find(
        self, sources: list[Sequence[int]], seeds: list[list[int]], extra: int | None
    ) -> list[list[Hypothesis]]:
        options = self._options
        extra = options.extra_length if extra is None else extra
        return self._search.best(
            [self._as_input(ids) for ids in sources],
            [len(ids) + 1 + extra for ids in sources],
            options.beam_size,
            options.alpha,
            options.beam_size if options.return_beams and not self.samples else 1,
            None if self.has_inputs else sources,
            Sampling(seeds, self._temperature) if self.samples else None,
        )

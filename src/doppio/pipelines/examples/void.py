"""Knows which settings cannot take effect on each kind of data."""

from __future__ import annotations

from doppio.config.void import FlatSettings, Reasons, reasons_by_key

_SEARCHING_TASKS = {"sequences", "speech", "trees", "text"}


def void_on_examples(values: FlatSettings) -> dict[str, str]:
    """Return why each key has no effect, for those that the run's kinds of data leave unread."""
    tasks = {value for key, value in values.items() if key.rpartition(".")[2] == "task"}
    return reasons_by_key(values, _of_tasks(values, tasks))


def _of_tasks(values: FlatSettings, tasks: set[str]) -> Reasons:
    modality = values["input_modality"]
    for task, kind, keys in (
        ("images", "image", "image_shift image_mirror image_warp compress_steps"),
        ("speech", "audio", "time_mask frequency_mask audio_compression"),
    ):
        if task not in tasks:
            yield keys, f"it is only for {task}"
        elif modality == f"{kind}:identity":
            yield keys, f"input_modality={modality} does not read it"
    if tasks <= {"images", "speech", "text"} and not modality.endswith("identity"):
        yield "input_dropout", "these inputs are not symbols or numbers; the body has dropout"
    if "table" not in tasks and not values["target_modality"].endswith("identity"):
        yield "output", "only an identity modality reads it; see target_modality"
    if tasks.isdisjoint(_SEARCHING_TASKS):
        yield "beam alpha r_drop", "it is only for targets that are sequences"
        keys = "tie_embeddings scale_embeddings tie_output output_bias decoder_start"
        yield f"{keys} embedding_decay", "this data has no symbols to embed"
    if values["target_modality"] == "symbol:identity":
        yield "tie_output output_bias", "target_modality=symbol:identity has no output table"
    if tasks == {"text"}:
        yield "beam alpha", "a language model samples; doppio predict has --temperature"
        if values["model"] == "transformer":
            why = "a language model has no encoder; its depth is decoder_layers"
            yield "encoder_layers target_spaces", why
    if tasks == {"table"} and values.get("label_type") == "number":
        yield "label_smoothing", "it is only for classes, and label_type is number"
    for key, task in values.items():
        start, _, name = key.rpartition(".")
        start = f"{start}." if start else ""
        if name == "task" and task == "text":
            yield f"{start}held_out", f"plain text is held out by {start}held_out_share alone"
        elif name == "task" and task == "images":
            yield f"{start}encoding", "images are not text"

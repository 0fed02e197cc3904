"""Settings from a YAML preset and `--set`, checked before any work starts."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, get_type_hints

import yaml
from pydantic import ValidationError

from doppio import schema
from doppio.errors import DoppioError
from doppio.lines import read_lines
from doppio.registry import find_body


@dataclass(frozen=True)
class Settings:
    """Users see one flat list of keys; each stage sees only its groups."""

    importing: schema.ImportSettings
    cleaning: schema.CleanSettings
    vocabulary: schema.VocabularySettings
    sharding: schema.ShardSettings
    body: schema.BodySettings
    training: schema.TrainSettings
    budget: schema.Budget
    running: schema.RunSettings
    export: schema.ExportSettings
    decoding: schema.DecodeSettings
    engine: schema.EngineSettings

    def flat(self) -> dict[str, Any]:
        return flatten(*(getattr(self, field.name) for field in fields(self)))

    def defaults(self) -> dict[str, Any]:
        groups = (type(getattr(self, field.name)) for field in fields(self))
        return {key: each.default for group in groups for key, each in group.model_fields.items()}

    def to_yaml(self) -> str:
        return yaml.safe_dump(self.flat(), sort_keys=False)


def flatten(*groups: schema.Group) -> dict[str, Any]:
    return {key: value for group in groups for key, value in group.model_dump().items()}


def changed_values(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    return [
        f"{key} {old.get(key)} -> {value}" for key, value in new.items() if old.get(key) != value
    ]


class _Loader(yaml.SafeLoader):
    """YAML in which 3e-4 is a number and a repeated key is an error."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} is set twice", key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+$"), list("-+0123456789")
)


def read_yaml(path: Path) -> tuple[dict[str, Any], dict[str, str]]:
    """Return a file's top-level values, and the place of each for messages."""
    text = "\n".join(read_lines(path))
    try:
        values = yaml.load(text, _Loader)
        root = yaml.compose(text, _Loader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        cause = getattr(error, "problem", error)
        raise DoppioError(f"{place}: {cause}. Write one `key: value` per line.") from None
    if root is None or values is None:
        return {}, {}
    if not isinstance(values, dict):
        raise DoppioError(f"{path}, line 1: expected one `key: value` per line.")
    places = {key.value: f"{path}, line {key.start_mark.line + 1}" for key, _ in root.value}
    return {str(key): value for key, value in values.items()}, places


def parse_overrides(text: str) -> dict[str, Any]:
    """Parse `key=value,key=value`. A value may be a list, such as `[1,3]`."""
    overrides = {}
    for item in filter(str.strip, re.split(r",(?![^\[\]=]*\])", text)):
        key, _, value = (side.strip() for side in item.partition("="))
        if not key or not value:
            raise DoppioError(f"--set: {item!r} is not key=value. Example: --set beam=8,seed=2")
        try:
            parsed = yaml.load(value, _Loader)
        except yaml.YAMLError:
            parsed = value
        is_list = isinstance(parsed, list) and all(isinstance(each, int) for each in parsed)
        overrides[key] = parsed if is_list or isinstance(parsed, bool | int | float) else value
    return overrides


def load_settings(preset: Path, overrides: Mapping[str, Any] | None = None) -> Settings:
    values, places = read_yaml(preset)
    overrides = overrides or {}
    if "max_epochs" in overrides:
        values.pop("min_steps", None)  # it belongs to the preset's own number of epochs
    if "model" in overrides:
        own, other = body_class(values, places), body_class(overrides, {"model": "--set"})
        for key in own.model_fields.keys() - other.model_fields.keys():
            values.pop(key, None)  # it belongs to the preset's own model
    return build_settings({**values, **overrides}, places | dict.fromkeys(overrides, "--set"))


def build_settings(values: Mapping[str, Any], places: Mapping[str, str] | None = None) -> Settings:
    places = places or {}
    classes: dict[str, type[schema.Group]] = get_type_hints(Settings)
    classes["body"] = body_class(values, places)
    known = [key for group in classes.values() for key in group.model_fields]
    refuse_unknown(values, known, places)
    groups: dict[str, Any] = {
        name: build_group(group, values, places) for name, group in classes.items()
    }
    return Settings(**groups)


def refuse_unknown(keys: Iterable[str], known: Collection[str], places: Mapping[str, str]) -> None:
    for key in keys:
        if key not in known:
            raise DoppioError(
                f"{_prefix(places, key)}unknown setting {key!r}. "
                f"The nearest valid name is {nearest(key, known)!r}."
            )


def body_class(values: Mapping[str, Any], places: Mapping[str, str]) -> type[schema.BodySettings]:
    name = str(values.get("model", schema.BodySettings().model))
    return find_body(name, _prefix(places, "model")).settings


def build_group(
    group: type[schema.Group], values: Mapping[str, Any], places: Mapping[str, str]
) -> Any:
    try:
        return group(**{key: values[key] for key in group.model_fields if key in values})
    except ValidationError as error:
        faults = error.errors()
    if not faults[0]["loc"]:
        raise DoppioError(faults[0]["msg"].removeprefix("Value error, ") + ".")
    key = str(faults[0]["loc"][0])
    wanted = [f["msg"].removeprefix("Input should be ") for f in faults if f["loc"][0] == key]
    if len(faults[0]["loc"]) > 1 and isinstance(faults[0]["loc"][1], int):
        wanted = [f"a list in which each is {wanted[0]}"]
    raise DoppioError(
        f"{_prefix(places, key)}{key} must be {' or '.join(wanted)}, not {values[key]!r}."
    )


def _prefix(places: Mapping[str, str], key: str) -> str:
    return f"{places[key]}: " if key in places else ""


def nearest(key: str, known: Iterable[str]) -> str:
    return difflib.get_close_matches(key.lower(), known, n=1, cutoff=0)[0]

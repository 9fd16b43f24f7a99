"""One call of a function, as JSON for the server and then as what the function gets."""

import copy
import dataclasses
import inspect
import json
from collections.abc import Collection
from datetime import date, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID


class Arguments:
    def __init__(self, bound: inspect.BoundArguments, omit: Collection[str]) -> None:
        bound.apply_defaults()
        self._bound = bound
        self.all = dict(bound.arguments)
        # A copy, so that what runs is what was approved, whatever happens to the original meanwhile.
        self._own = copy.deepcopy({name: it for name, it in self.all.items() if name not in omit})
        self.json: dict[str, Any] = json.loads(
            json.dumps(self._own, default=_plain), object_pairs_hook=_object
        )
        self.is_plain = repr(self.json) == repr(self._own)

    def approved(self, changed: dict[str, Any] | None) -> inspect.BoundArguments:
        if changed is not None and changed.keys() != self._own.keys():
            raise TypeError("an approver added or removed an argument")
        self._bound.arguments.update(self._own if changed is None else changed)
        return self._bound


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise TypeError("two keys of a dict are one in JSON, which would hide a value from the approver")
    return fields


def _plain(value: object) -> object:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal):
        # As a number if that loses nothing, so that rules can compare it.
        return float(value) if Decimal(repr(float(value))) == value else str(value)
    if isinstance(value, PurePath | UUID):
        return str(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if hasattr(value, "model_dump"):
        return _whole_model(value)
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON: name it in `omit`")


def _whole_model(model: Any) -> object:
    """A pydantic model's own dump, with what that leaves out: excluded fields, and those of subclasses."""
    dump, fields = model.model_dump(), getattr(type(model), "model_fields", {})
    if getattr(model, "__pydantic_root_model__", False):
        return model.root if _has_model(model.root) else dump
    if isinstance(dump, dict):
        for name, field in fields.items():
            key, own = name if name in dump else field.serialization_alias or name, getattr(model, name)
            if key not in dump or _has_model(own):
                dump[key] = own
    return dump


def _has_model(value: object) -> bool:
    if isinstance(value, dict | list | tuple):
        return any(map(_has_model, value.values() if isinstance(value, dict) else value))
    return hasattr(value, "model_dump") or dataclasses.is_dataclass(value)

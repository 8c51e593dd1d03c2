"""Resolves a job's parameters as cluster_utils does: imports, then `{...}` expressions, then overrides."""

from __future__ import annotations

import ast
import copy
import json
import os
import re
import time
from typing import Any, Dict, NoReturn

from studyq._params import read_file

_RESERVED = ("_id", "_iteration", "job_restarts")


class Settings(Dict[str, Any]):
    """A dict whose keys are also attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def __delattr__(self, name: str) -> None:
        del self[name]

    def __repr__(self) -> str:
        return json.dumps(self, indent=4, sort_keys=True)

    def _mutable_copy(self) -> Settings:
        return as_settings(self, Settings)


class FixedSettings(Settings):
    def _refuse(self, *_: object) -> NoReturn:
        raise TypeError("the parameters cannot be changed; use params._mutable_copy()")

    __setitem__ = __delitem__ = _refuse

    def __deepcopy__(self, memo: object) -> Settings:
        return as_settings(self, FixedSettings)

    def __reduce__(self) -> tuple[Any, ...]:
        return Settings, (dict(self),)


def as_settings(table: dict[str, Any], kind: type[Settings]) -> Settings:
    """A deep copy. Dicts inside lists stay plain."""
    return kind({k: as_settings(v, kind) if isinstance(v, dict) else copy.deepcopy(v) for k, v in table.items()})


def _inherit(table: dict[str, Any], imported: dict[str, Any]) -> None:
    for key, value in imported.items():
        plain = key[:-1] if key.endswith("*") else key
        if isinstance(value, dict) and key in table:
            if not isinstance(table[key], dict):
                raise TypeError(f"{key} is a mapping in an imported file, and cannot be replaced by {table[key]!r}")
            _inherit(table[key], value)
        elif isinstance(value, (list, str)) and f"{plain}*" in table:
            table[f"{plain}*"] = value + table[f"{plain}*"]
        elif plain not in table:
            table[key] = value


def _resolve_imports(table: dict[str, Any], trail: tuple[str, ...]) -> dict[str, Any]:
    for value in table.values():
        if isinstance(value, dict):
            _resolve_imports(value, trail)
    paths = table.pop("__import__", [])
    for path in [paths] if isinstance(paths, str) else paths[::-1]:
        if path in trail:
            raise ValueError(f"{path} imports itself")
        _inherit(table, _resolve_imports(read_file(path), (*trail, path)))
    return table


def _interpolate(value: Any, names: dict[str, Any]) -> Any:
    if isinstance(value, dict):
        return {key: _interpolate(member, names) for key, member in value.items()}
    if isinstance(value, list):
        return [_interpolate(item, names) for item in value]
    if not isinstance(value, str):
        return value
    result = value
    # Whichever step fails, the text stays as it was before that step.
    try:
        template = re.sub(r"\{[^}]*\}", lambda field: field[0].replace("$", "ENV_"), value)
        result = eval(f'f"{template}"', dict(names))
        return value if result == value else eval(result, {"__builtins__": None})
    except Exception:  # noqa: BLE001
        return result


def _override(table: dict[str, Any], argument: str) -> None:
    path, _, text = (part.strip() for part in argument.partition("="))
    *parents, leaf = path.split(".")
    try:
        for key in parents:
            table = table[key]
        table[leaf] = ast.literal_eval(text)
    except (KeyError, TypeError, ValueError, SyntaxError) as error:
        raise ValueError(f"cannot apply {argument}: write existing.path=value, with a Python literal") from error


def resolve(given: dict[str, Any], overrides: list[str], dynamic: bool) -> dict[str, Any]:
    table = _resolve_imports(given, ())
    for key in [key for key, value in table.items() if key.endswith("*") and isinstance(value, (list, str))]:
        table[key[:-1]] = table.pop(key)
    if dynamic:
        names: dict[str, Any] = {f"ENV_{name}": value for name, value in os.environ.items()}
        names.update(as_settings(table, Settings), __timestamp__=time.strftime("%H:%M:%S-%d%b%y"))
        table = _interpolate(table, names)
    for argument in overrides:
        _override(table, argument)
    for name in _RESERVED:
        if name in table:
            raise ValueError(f"{name} is reserved, and cannot be a parameter")
    return table

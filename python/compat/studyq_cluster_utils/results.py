"""Reads what a job leaves in its working directory."""

from __future__ import annotations

import ast
import csv
import json
import re
from pathlib import Path
from typing import Any

from .protocol import SETTINGS_FILE

_TENSORFLOW_SCALAR = re.compile(r"\Atf\.Tensor\(([^\s,]+), shape=\(\), dtype=(?:b?float|u?int)\d+\)\Z")


def read_cells(path: Path) -> dict[str, str] | None:
    """The one row of a metrics.csv, or None if the file is absent or has no row. A scalar tensor gives its number."""
    csv.field_size_limit(2**31 - 1)
    try:
        with open(path, newline="", encoding="utf-8", errors="replace") as file:
            rows = [row for row in csv.reader(file) if row]
    except (FileNotFoundError, csv.Error):
        return None
    if len(rows) < 2 or len(rows[0]) != len(rows[1]):
        return None
    return {name: _TENSORFLOW_SCALAR.sub(r"\1", text) for name, text in zip(rows[0], rows[1])}


def cell_value(text: str) -> Any:
    """The value of which Python wrote this text, as far as JSON can hold it."""
    for parse in (int, float) if "_" not in text else ():
        try:
            return parse(text)
        except ValueError:
            continue
    if text in ("", "True", "False") or text[0] in "[({":
        try:
            return json.loads(json.dumps(ast.literal_eval(text or "None")))
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            pass
    return text


def _agrees(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        # The job resolves imports and appends to lists, so those keys do not come back as they were.
        plain = [key for key in ours if key != "__import__" and not key.endswith("*")]
        return all(key in theirs and _agrees(ours[key], theirs[key]) for key in plain)
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(_agrees, ours, theirs))
    return bool(ours == theirs) or (isinstance(ours, str) and "{" in ours)


def ran_with_other_params(working_dir: Path, params: dict[str, Any]) -> bool:
    """Whether the directory shows that its job had other parameters, as it does after a change to the grid."""
    try:
        settings = json.loads((working_dir / SETTINGS_FILE).read_bytes())
    except (FileNotFoundError, ValueError):
        return False
    return not _agrees(params, settings)

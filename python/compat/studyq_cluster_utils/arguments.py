"""The command line that each version of cluster_utils gives to a job."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import Any

# Linux takes no longer argument.
_LONGEST_ARGUMENT = 128 * 1024 - 1


def python_literal(value: Any, tuples: frozenset[str], name: str = "") -> str:
    """Like `repr`, but the lists of the parameters named in `tuples` are tuples, and infinity can be read back."""
    if isinstance(value, dict):
        prefix = f"{name}." if name else ""
        members = (f"{key!r}: {python_literal(member, tuples, prefix + key)}" for key, member in value.items())
        return "{" + ", ".join(members) + "}"
    if isinstance(value, list):
        items = ", ".join(python_literal(item, frozenset()) for item in value)
        return f"({items}{',' if len(value) == 1 else ''})" if name in tuples else f"[{items}]"
    return repr(value).replace("inf", "1e999") if isinstance(value, float) and math.isinf(value) else repr(value)


def job_arguments(
    version: str, params: dict[str, Any], tuples: frozenset[str], address: tuple[str, int], overflow: Path
) -> list[str]:
    """Parameters that are too long for an argument are passed in the file `overflow`."""
    ip, port = address
    literal = python_literal(params, tuples)
    fits = len(literal.encode()) <= _LONGEST_ARGUMENT
    if not fits:
        overflow.write_text(json.dumps(params))
    given = literal if fits else str(overflow)
    if version != "3":
        return [repr({"_id" if version == "2.5" else "id": params["id"], "ip": ip, "port": port}), given]
    return [f"--job-id={params['id']}", f"--cluster-utils-server={ip}:{port}", *["--parameter-dict"] * fits, given]

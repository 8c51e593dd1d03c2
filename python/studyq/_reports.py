"""Writes reports to the attempt's file."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping
from typing import Any

# The innermost launcher first. A rank counts only beside its size, since RANK alone may well be a matrix's.
_LAUNCHERS = (
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)
_torch_ranks: dict[int, int] = {}


def objective_name() -> str:
    return os.environ.get("STUDYQ_OBJECTIVE") or "objective"


def is_first_rank() -> bool:
    # torch.multiprocessing.spawn sets no variable.
    distributed = sys.modules.get("torch.distributed")
    if distributed is not None and distributed.is_available() and distributed.is_initialized():
        _torch_ranks[os.getpid()] = distributed.get_rank()
    # A last report may come after destroy_process_group().
    if distributed is not None and os.getpid() in _torch_ranks:
        return _torch_ranks[os.getpid()] == 0
    ranks = [os.environ[rank] for rank, size in _LAUNCHERS if rank in os.environ and size in os.environ]
    # The processes that Lightning starts have only a local rank.
    return all(rank == "0" for rank in [*ranks[:1], os.environ.get("LOCAL_RANK") or "0"])


def to_plain(value: Any) -> Any:
    """The value in JSON's types. The arrays of numpy, torch, JAX and TensorFlow are known by their methods."""
    if value is None or isinstance(value, (str, bool, int, float)):
        return value
    if isinstance(value, Mapping):
        return {str(key): to_plain(member) for key, member in value.items()}
    if isinstance(value, (list, tuple)):
        return [to_plain(item) for item in value]
    if hasattr(value, "tolist"):
        items = value.tolist()
        while isinstance(items, list) and len(items) == 1:
            items = items[0]
        # numpy's longdouble is its own `tolist()`.
        if type(items) is not type(value):
            return to_plain(items)
    try:
        return float(value)
    except (TypeError, ValueError):
        # One odd value must not cost a trial its other metrics.
        return str(value)


def write_report(metrics: Mapping[str, object]) -> None:
    if not is_first_rank():
        return
    line = json.dumps(to_plain(metrics))
    path = os.environ.get("STUDYQ_METRICS")
    if not path:
        print(f"studyq: {line}", file=sys.stderr)
        return
    # Closing is what makes a line visible on other NFS clients.
    with open(path, "ab") as file:
        file.write(f"{line}\n".encode())

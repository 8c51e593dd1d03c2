"""The calls of cluster_utils' client, for people who have not installed it. It takes the 2.x command lines too."""

from __future__ import annotations

import argparse
import ast
import contextlib
import csv
import functools
import json
import os
import pickle
import socket
import sys
import time
from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any, Callable

from studyq._params import read_file
from studyq._reports import to_plain

from . import protocol
from .settings import FixedSettings, Settings, as_settings, resolve

__all__ = [
    "announce_early_results",
    "announce_fraction_finished",
    "cluster_main",
    "exit_for_resume",
    "finalize_job",
    "initialize_job",
    "read_params_from_cmdline",
    "save_metrics_params",
    "update_params_from_cmdline",
]


class _Job:
    id: int | None = None
    server: tuple[str, int] | None = None
    started_at = time.time()


def _send(kind: int, content: object) -> None:
    if _Job.server is None:
        return
    # What counts is in the files, so a message may be lost.
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender, contextlib.suppress(OSError):
        sender.sendto(pickle.dumps((kind, (_Job.id, to_plain(content)))), _Job.server)


def _read_command_line(arguments: list[str]) -> tuple[dict[str, Any], list[str]]:
    """Notes where the host listens, and returns the parameters and the overrides."""
    if len(arguments) > 1 and arguments[0].startswith("{") and "'port'" in arguments[0]:
        host = ast.literal_eval(arguments[0])
        flags = [f"--job-id={host.get('_id', host.get('id'))}", f"--cluster-utils-server={host['ip']}:{host['port']}"]
        arguments = [*flags, *["--parameter-dict"] * arguments[1].startswith("{"), *arguments[1:]]
    parser = argparse.ArgumentParser()
    parser.add_argument("source", metavar="FILE_OR_DICT")
    parser.add_argument("overrides", nargs="*", metavar="key=value")
    parser.add_argument("--parameter-dict", action="store_true")
    parser.add_argument("--job-id", type=int)
    parser.add_argument("--cluster-utils-server", dest="server", metavar="HOST:PORT")
    options = parser.parse_args(arguments)
    if options.server:
        if options.job_id is None:
            parser.error("--cluster-utils-server needs --job-id")
        ip, _, port = options.server.rpartition(":")
        _Job.id, _Job.server = options.job_id, (ip, int(port))
    if not options.parameter_dict:
        return read_file(options.source), options.overrides
    # The way through JSON turns tuples into lists.
    return json.loads(json.dumps(ast.literal_eval(options.source))), options.overrides


def _working_dir(params: Mapping[str, Any]) -> Any:
    return params.get("working_dir", params.get("model_dir"))


def read_params_from_cmdline(
    cmd_line: list[str] | None = None,
    make_immutable: bool = True,
    verbose: bool = True,
    dynamic: bool = True,
    save_params: bool = True,
) -> Settings:
    table = resolve(*_read_command_line((cmd_line or sys.argv)[1:]), dynamic)
    params = as_settings(table, FixedSettings if make_immutable else Settings)
    if verbose:
        print(params)
    _Job.started_at = time.time()
    if save_params and _working_dir(params):
        os.makedirs(_working_dir(params), exist_ok=True)
        with open(os.path.join(_working_dir(params), protocol.SETTINGS_FILE), "w") as file:
            file.write(repr(params))
    return params


def initialize_job(cmd_line: list[str] | None = None, verbose: bool = True, dynamic: bool = True) -> Settings:
    return read_params_from_cmdline(cmd_line, verbose=verbose, dynamic=dynamic)


def _flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        yield from _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


def finalize_job(metrics: MutableMapping[str, Any], params: Mapping[str, Any]) -> None:
    if not _working_dir(params):
        raise AttributeError("finalize_job needs the parameter working_dir")
    os.makedirs(_working_dir(params), exist_ok=True)
    metrics.setdefault("time_elapsed", time.time() - _Job.started_at)
    # numpy's scalars have no length, and print well as they are.
    metrics.update({k: to_plain(v) for k, v in metrics.items() if hasattr(v, "shape") and hasattr(v, "__len__")})
    for name, row in (("param_choice.csv", dict(_flatten(params))), (protocol.METRICS_FILE, metrics)):
        with open(os.path.join(_working_dir(params), name), "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([row.keys(), row.values()])


def announce_early_results(metrics: Mapping[str, Any]) -> None:
    _send(protocol.EARLY_RESULTS, metrics)


def announce_fraction_finished(fraction_finished: float) -> None:
    _send(protocol.PROGRESS, fraction_finished)


def exit_for_resume() -> None:
    """A script that was started by hand carries on."""
    if _Job.server is not None:
        sys.exit(protocol.RESUME_EXIT_CODE)


def cluster_main(main_func: Callable[..., Any] | None = None, **options: Any) -> Callable[..., Any]:
    if main_func is None:
        return functools.partial(cluster_main, **options)

    @functools.wraps(main_func)
    def run() -> Any:
        params = read_params_from_cmdline(**options)
        metrics = main_func(**params)
        finalize_job(metrics, params)
        return metrics

    return run


update_params_from_cmdline = read_params_from_cmdline
save_metrics_params = finalize_job
# cluster_utils has these calls in a submodule too.
client = sys.modules[__name__]

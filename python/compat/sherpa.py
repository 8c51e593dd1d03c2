"""What a SHERPA trial script calls, without MongoDB. studyq puts this ahead of any installed `sherpa`."""

from __future__ import annotations

import importlib
import json
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from studyq._reports import objective_name, to_plain, write_report

__all__ = ["Client", "Trial"]


class Trial:
    def __init__(self, id: int, parameters: dict[str, Any]) -> None:
        self.id = id
        self.parameters = parameters


def _keras() -> Any:
    """The Keras that the script uses."""
    for name in ("tf_keras", "tensorflow.keras", "keras"):
        if name in sys.modules:
            return sys.modules[name]
    try:
        return importlib.import_module("keras")
    except ImportError:
        return importlib.import_module("tensorflow.keras")


class Client:
    def __init__(self, host: object = None, port: object = None, test_mode: bool = False, **_: object) -> None:
        self.test_mode = test_mode
        self._iterations: set[float] = set()

    def get_trial(self) -> Trial:
        if self.test_mode:
            return Trial(1, {})
        with open(os.path.join(os.path.dirname(os.environ["STUDYQ_PARAMS"]), "sherpa.json"), encoding="utf-8") as file:
            stored = json.load(file)
        return Trial(stored["id"], stored["parameters"])

    def send_metrics(
        self, trial: Trial, iteration: object, objective: object, context: Mapping[str, object] | None = None
    ) -> None:
        step = to_plain(iteration)
        # As in SHERPA, the first observation of an iteration stands.
        if self.test_mode or step in self._iterations:
            return
        self._iterations.add(step)
        write_report({**(context or {}), objective_name(): objective, "step": step})

    def keras_send_metrics(self, trial: Trial, objective_name: str, context_names: Iterable[str] = ()) -> Any:
        names = list(context_names)

        def send(epoch: int, logs: Mapping[str, object]) -> None:
            self.send_metrics(trial, epoch, logs[objective_name], {name: logs[name] for name in names})

        return _keras().callbacks.LambdaCallback(on_epoch_end=send)


def __getattr__(name: str) -> Any:
    raise AttributeError(f"under studyq, sherpa has only Client and Trial; the spec takes the place of sherpa.{name}")


# Some scripts import the two classes from the modules in which SHERPA defines them.
core = database = sys.modules["sherpa.core"] = sys.modules["sherpa.database"] = sys.modules[__name__]

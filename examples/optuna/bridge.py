"""Lets any Optuna sampler choose a study's points. It reads one request and prints one answer, keeping no state."""

from __future__ import annotations

import json
import sys
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

Json = dict[str, Any]

# Optuna's samplers learn most from a value, so a trial that was stopped early counts as complete.
STATES = {"succeeded": TrialState.COMPLETE, "stopped": TrialState.COMPLETE, "pending": TrialState.RUNNING}


class Dimension:
    """One entry of `space`. A choice may hold lists or several names, so Optuna picks the number of its row."""

    def __init__(self, given: Json) -> None:
        self.given = given
        self.names: list[str] = given["names"]
        self.key = ",".join(self.names)
        self.rows: list[list[Any]] | None = given.get("values")

    def distribution(self) -> BaseDistribution:
        given = self.given
        if self.rows is not None:
            last = len(self.rows) - 1
            return IntDistribution(0, last) if given["ordered"] else CategoricalDistribution(range(last + 1))
        if given["type"] == "int":
            return IntDistribution(given["low"], given["high"], log=given["log"], step=given["step"] or 1)
        return FloatDistribution(given["low"], given["high"], log=given["log"], step=given["step"])

    def is_active(self, point: Json) -> bool:
        return all(name in point and point[name] in allowed for name, allowed in self.given["when"].items())

    def encode(self, point: Json) -> float:
        values = [point[name] for name in self.names]
        return values[0] if self.rows is None else self.rows.index(values)

    def suggest(self, trial: optuna.Trial) -> Json:
        space = self.distribution()
        value: Any
        if isinstance(space, CategoricalDistribution):
            value = trial.suggest_categorical(self.key, space.choices)
        elif isinstance(space, IntDistribution):
            value = trial.suggest_int(self.key, space.low, space.high, log=space.log, step=space.step)
        else:
            assert isinstance(space, FloatDistribution)
            value = trial.suggest_float(self.key, space.low, space.high, log=space.log, step=space.step)
            if space.step:
                value = float(f"{value:.12g}")
        return dict(zip(self.names, [value] if self.rows is None else self.rows[value]))


def replay(study: optuna.Study, dimensions: list[Dimension], past: Json) -> None:
    active = [dimension for dimension in dimensions if dimension.is_active(past["params"])]
    try:
        trial = optuna.trial.create_trial(
            state=STATES.get(past["state"], TrialState.FAIL),
            values=past["values"],
            params={dimension.key: dimension.encode(past["params"]) for dimension in active},
            distributions={dimension.key: dimension.distribution() for dimension in active},
        )
    except ValueError:
        return  # A hand-picked point may lie outside the space.
    study.add_trial(trial)


def answer(request: Json) -> Json:
    settings = dict(request["settings"])
    sampler_class = getattr(optuna.samplers, settings.pop("sampler", "TPESampler"))
    # With the study's seed alone, every call would draw the same numbers.
    seed = (request["seed"] * 1_000_003 + request["issued"]) % 2**32
    study = optuna.create_study(
        directions=[goal["direction"] for goal in request["objective"]],
        sampler=sampler_class(seed=seed, **settings),
    )
    dimensions = [Dimension(given) for given in request["space"]]
    for past in request["history"]:
        replay(study, dimensions, past)

    points = []
    for _ in range(request["count"]):
        trial = study.ask()
        point: Json = {}
        for dimension in dimensions:
            if dimension.is_active(point):
                point.update(dimension.suggest(trial))
        points.append(point)
    return {"points": points}


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    print(json.dumps(answer(json.load(sys.stdin))))

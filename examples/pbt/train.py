"""Least absolute deviations by SGD, which gets far with a large learning rate and close only with a small one."""

from __future__ import annotations

import json
import os
import random
from pathlib import Path

FEATURES = 10
NOISE = 0.01

params = json.loads(Path(os.environ["STUDYQ_PARAMS"]).read_text())
world = random.Random(0)
truth = [world.gauss(0, 3) for _ in range(FEATURES)]


def residual(weights: list[float], data: random.Random) -> tuple[list[float], float]:
    """Draws an example, and says by how much the weights overshoot it."""
    x = [data.gauss(0, 1) for _ in range(FEATURES)]
    return x, sum((w - t) * xi for w, t, xi in zip(weights, truth, x)) + data.gauss(0, NOISE)


step, model = 0, [0.0] * FEATURES
# The checkpoint holds no learning rate: this trial's own may differ from its parent's.
if parent := os.environ.get("STUDYQ_LOAD_FROM"):
    step, model = json.loads(Path(parent, "model.json").read_text())

stream = random.Random(f"{os.environ['STUDYQ_SEED']} {step}")
for _ in range(params["steps"]):
    x, miss = residual(model, stream)
    rate = params["lr"] if miss > 0 else -params["lr"]
    model = [w - rate * xi for w, xi in zip(model, x)]
    step += 1

Path(os.environ["STUDYQ_DIR"], "model.json").write_text(json.dumps([step, model]))
error = sum(abs(residual(model, world)[1]) for _ in range(500)) / 500
with open(os.environ["STUDYQ_METRICS"], "a") as metrics:
    print(json.dumps({"step": step, "error": error}), file=metrics)

"""The regression of fit.py, with studyq's client. To debug it: python3 tune.py degree=5 penalty=0.01"""

from __future__ import annotations

import json
import random

from fit import fit, sample

import studyq


@studyq.main
def train(degree: int, penalty: float = 1e-3) -> float:
    rng = random.Random(studyq.seed())
    training, test = sample(30, rng), sample(500, rng)
    weights = fit(training, degree, penalty)
    (studyq.directory() / "weights.json").write_text(json.dumps(weights))
    studyq.report(largest_weight=max(map(abs, weights)))
    return sum((sum(w * x**i for i, w in enumerate(weights)) - y) ** 2 for x, y in test) / len(test)


if __name__ == "__main__":
    train()

"""A two-layer network on scikit-learn's handwritten digits, which reports its validation loss after each epoch."""

from __future__ import annotations

import json
import os
import time
from pathlib import Path

import numpy as np

TRAINING = 1200
CLASSES = 10

params = json.loads(Path(os.environ["STUDYQ_PARAMS"]).read_text())
table = np.random.default_rng(0).permutation(np.load(params["data"]))
pixels, labels = table[:, :-1] / 16, table[:, -1].astype(int)

rng = np.random.default_rng(int(os.environ["STUDYQ_SEED"]))
width, batch = params["width"], params["batch"]
shapes = [(pixels.shape[1], width), (width, CLASSES)]
weights = [rng.normal(0, (2 / rows) ** 0.5, (rows, columns)) for rows, columns in shapes]
weights += [np.zeros(width), np.zeros(CLASSES)]
speeds = [np.zeros_like(weight) for weight in weights]


def forward(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    hidden = np.maximum(pixels[rows] @ weights[0] + weights[2], 0)
    scores = hidden @ weights[1] + weights[3]
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return hidden, odds / odds.sum(axis=1, keepdims=True)


def learn(rows: np.ndarray) -> None:
    hidden, chances = forward(rows)
    outer = (chances - np.eye(CLASSES)[labels[rows]]) / len(rows)
    inner = (outer @ weights[1].T) * (hidden > 0)
    gradients = [pixels[rows].T @ inner, hidden.T @ outer, inner.sum(axis=0), outer.sum(axis=0)]
    for weight, speed, gradient in zip(weights, speeds, gradients):
        speed *= params["momentum"]
        speed += gradient + params["decay"] * weight
        weight -= params["lr"] * speed


held_out = np.arange(TRAINING, len(labels))
for epoch in range(1, params["epochs"] + 1):
    # These epochs take milliseconds, in which no job could be stopped, so they are drawn out.
    time.sleep(params["pause"])
    with np.errstate(all="ignore"):
        for rows in np.array_split(rng.permutation(TRAINING), TRAINING // batch):
            learn(rows)
        chances = forward(held_out)[1]
        loss = -np.log(np.nan_to_num(chances[np.arange(len(held_out)), labels[held_out]]) + 1e-12).mean()
    error = (chances.argmax(axis=1) != labels[held_out]).mean()
    with open(os.environ["STUDYQ_METRICS"], "a") as metrics:
        print(json.dumps({"step": epoch, "loss": loss, "error": error}), file=metrics)
    with open(params["log"], "a") as log:
        print(os.environ["STUDYQ_TRIAL"], file=log)

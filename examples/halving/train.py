"""Fits a wavy curve with a row of bumps, up to a total number of epochs."""

from __future__ import annotations

import argparse
import json
import math
import os
import random
from pathlib import Path

parser = argparse.ArgumentParser()
for flag, kind in {"--lr": float, "--bumps": int, "--width": float, "--epochs": int}.items():
    parser.add_argument(flag, type=kind, required=True)
args = parser.parse_args()


def example(x: float) -> tuple[list[float], float]:
    heights = [math.exp(-(((x - i / (args.bumps - 1)) / args.width) ** 2)) for i in range(args.bumps)]
    length = math.hypot(*heights) or 1
    return [height / length for height in heights], math.sin(12 * x) * x


def miss(heights: list[float], wanted: float) -> float:
    return math.fsum(w * height for w, height in zip(weights, heights)) - wanted


draws = random.Random(0)
training, held_out = ([example(draws.random()) for _ in range(100)] for _ in range(2))

done, weights = 0, [0.0] * args.bumps
if parent := os.environ.get("STUDYQ_LOAD_FROM"):
    done, weights = json.loads(Path(parent, "fit.json").read_text())

# `epochs` is the total, so a promoted trial runs only those that its parent has not.
for epoch in range(done + 1, args.epochs + 1):
    for heights, wanted in training:
        change = args.lr * miss(heights, wanted)
        weights = [w - change * height for w, height in zip(weights, heights)]
    with open(os.environ["STUDYQ_METRICS"], "a") as metrics:
        print(json.dumps({"step": epoch, "error": sum(miss(*one) ** 2 for one in held_out) / 100}), file=metrics)

Path(os.environ["STUDYQ_DIR"], "fit.json").write_text(json.dumps([args.epochs, weights]))

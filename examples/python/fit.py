"""Polynomial ridge regression on a noisy sine wave, with the standard library alone."""

from __future__ import annotations

import argparse
import math
import random


def sample(count: int, rng: random.Random) -> list[tuple[float, float]]:
    xs = [rng.uniform(-1, 1) for _ in range(count)]
    return [(x, math.sin(4 * x) + rng.gauss(0, 0.2)) for x in xs]


def fit(points: list[tuple[float, float]], degree: int, penalty: float) -> list[float]:
    """Solves the normal equations by Gauss-Jordan elimination."""
    powers = range(degree + 1)
    rows = [
        [sum(x ** (i + j) for x, _ in points) + penalty * (i == j) for j in powers]
        + [sum(x**i * y for x, y in points)]
        for i in powers
    ]
    for i in powers:
        rows[i] = [value / rows[i][i] for value in rows[i]]
        for other in powers:
            if other != i:
                rows[other] = [a - rows[other][i] * b for a, b in zip(rows[other], rows[i])]
    return [row[-1] for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--degree", type=int, required=True)
    parser.add_argument("--penalty", type=float, required=True)
    args = parser.parse_args()

    rng = random.Random(0)
    training, test = sample(30, rng), sample(500, rng)
    weights = fit(training, args.degree, args.penalty)
    errors = [sum(w * x**i for i, w in enumerate(weights)) - y for x, y in test]
    print(f"test error: {sum(error**2 for error in errors) / len(errors):.6f}")


if __name__ == "__main__":
    main()

"""Gradient descent in a narrow valley, written for cluster_utils. It runs with or without that package installed."""

from typing import Any, Dict

from cluster_utils import cluster_main

CURVATURES = (1.0, 8.0)


@cluster_main
def main(opt: Any, steps: int, **_: Any) -> Dict[str, float]:
    loss = 0.0
    for curvature in CURVATURES:
        x, velocity = 1.0, 0.0
        for _step in range(steps):
            at = x + opt.momentum * velocity if opt.nesterov else x
            velocity = opt.momentum * velocity - opt.lr * curvature * at
            x += velocity
        loss += curvature * x * x / 2
    return {"loss": loss}


if __name__ == "__main__":
    main()

"""Gradient descent in a narrow valley, written for cluster_utils. It runs with or without that package installed."""

from cluster_utils import finalize_job, initialize_job

CURVATURES = (1.0, 8.0)


def descend(steps: int, lr: float, momentum: float, nesterov: bool) -> float:
    loss = 0.0
    for curvature in CURVATURES:
        x, velocity = 1.0, 0.0
        for _ in range(steps):
            at = x + momentum * velocity if nesterov else x
            velocity = momentum * velocity - lr * curvature * at
            x += velocity
        loss += curvature * x * x / 2
    return loss


if __name__ == "__main__":
    params = initialize_job()
    finalize_job({"loss": descend(params.steps, **params.opt)}, params)

"""Gradient descent that survives being cut into several jobs."""

from __future__ import annotations

import json
import os
import signal
import sys
import threading
import time
from pathlib import Path

RUN_ME_AGAIN = 75

warned = threading.Event()
signal.signal(signal.SIGUSR1, lambda *_: warned.set())

params = json.loads(Path(os.environ["STUDYQ_PARAMS"]).read_text())
checkpoint = Path(os.environ["STUDYQ_DIR"], "checkpoint.json")
state = json.loads(checkpoint.read_text()) if checkpoint.exists() else {"step": 0, "weight": 0.0}
print(f"starting at step {state['step']}")


def save() -> None:
    # Renaming is atomic, so a job that dies here leaves the old checkpoint whole.
    partial = checkpoint.with_suffix(".partial")
    partial.write_text(json.dumps(state))
    partial.replace(checkpoint)


while state["step"] < params["steps"]:
    time.sleep(0.05)  # Stands for an epoch.
    state["weight"] -= params["lr"] * 2 * (state["weight"] - 3)
    state["step"] += 1
    with open(os.environ["STUDYQ_METRICS"], "a") as metrics:
        print(json.dumps({"step": state["step"], "loss": (state["weight"] - 3) ** 2}), file=metrics)
    # Saving now and then also covers preemption and failed nodes, which give no warning.
    if warned.is_set() or state["step"] % 25 == 0:
        save()
    if warned.is_set():
        sys.exit(RUN_ME_AGAIN)

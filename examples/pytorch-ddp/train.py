"""Fits a small network with DistributedDataParallel, and saves a checkpoint when time runs short."""

from __future__ import annotations

import argparse
import json
import os
import signal
import sys
import threading
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

RUN_ME_AGAIN = 75


def sample(count: int, seed: int, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    x = torch.rand(count, 2, generator=torch.Generator().manual_seed(seed)).to(device) * 2 - 1
    return x, torch.sin(3 * x[:, :1]) * x[:, 1:]


def any_rank(flag: bool, device: torch.device) -> bool:
    """Ranks are warned at slightly different moments, but must all stop after the same epoch."""
    votes = torch.tensor(int(flag), device=device)
    dist.all_reduce(votes)
    return bool(votes.item())


def train(lr: float, epochs: int, device: torch.device, warned: threading.Event) -> int:
    rank, ranks = dist.get_rank(), dist.get_world_size()
    torch.manual_seed(int(os.environ["STUDYQ_SEED"]))
    network = nn.Sequential(nn.Linear(2, 64), nn.Tanh(), nn.Linear(64, 1)).to(device)
    optimizer = torch.optim.Adam(network.parameters(), lr=lr)

    checkpoint = Path(os.environ["STUDYQ_DIR"], "checkpoint.pt")
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device)
        network.load_state_dict(saved["network"])
        optimizer.load_state_dict(saved["optimizer"])
        done = saved["epoch"]

    model = DistributedDataParallel(network)
    val_x, val_y = sample(1024, 0, device)
    for epoch in range(done + 1, epochs + 1):
        inputs, targets = sample(512, epoch * ranks + rank, device)
        for x, y in zip(inputs.split(64), targets.split(64)):
            optimizer.zero_grad()
            nn.functional.mse_loss(model(x), y).backward()
            optimizer.step()

        # Only one process may report.
        if rank == 0:
            with torch.no_grad():
                loss = nn.functional.mse_loss(network(val_x), val_y).item()
            with open(os.environ["STUDYQ_METRICS"], "a") as metrics:
                print(json.dumps({"step": epoch, "val_loss": loss}), file=metrics)

        if epoch < epochs and any_rank(warned.is_set(), device):
            if rank == 0:
                partial = checkpoint.with_suffix(".partial")
                state = {"network": network.state_dict(), "optimizer": optimizer.state_dict(), "epoch": epoch}
                torch.save(state, partial)
                partial.replace(checkpoint)
            return RUN_ME_AGAIN
    return 0


def main() -> int:
    warned = threading.Event()
    signal.signal(signal.SIGUSR1, lambda *_: warned.set())

    parser = argparse.ArgumentParser()
    parser.add_argument("--lr", type=float, required=True)
    parser.add_argument("--epochs", type=int, required=True)
    args = parser.parse_args()

    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    # This reads MASTER_ADDR, MASTER_PORT, RANK and WORLD_SIZE, which studyq has set.
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    print(f"rank {dist.get_rank()} of {dist.get_world_size()} on {device}")

    status = train(args.lr, args.epochs, device, warned)
    dist.barrier()
    dist.destroy_process_group()
    return status


if __name__ == "__main__":
    sys.exit(main())

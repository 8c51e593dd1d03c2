"""Makes a plain Lightning `Trainer()` use all that its trial was given, and resume from that trial alone."""

from __future__ import annotations

import os
import sys

from studyq_libraries import job_fact

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

_RUN_ME_AGAIN = 75
# The processes that Lightning starts find here what the first one has worked out.
_LAYOUT = "STUDYQ_LIGHTNING"


def _number(name: str, default: int = 1) -> int:
    return int(os.environ.get(name, default))


def _is_in_step() -> bool:
    return "SLURM_STEP_NUM_TASKS" in os.environ


def _tasks_per_node() -> int:
    if _is_in_step():
        return _number("SLURM_STEP_NUM_TASKS") // _number("SLURM_STEP_NUM_NODES")
    return _number("LOCAL_WORLD_SIZE")


def _find_layout() -> str:
    """The number of nodes, and of processes on each that were started for Lightning; 0 if it is to start them."""
    environ = os.environ
    is_elastic = "TORCHELASTIC_RUN_ID" in environ
    if "RANK" in environ and "LOCAL_WORLD_SIZE" in environ:
        per_node = _number("LOCAL_WORLD_SIZE")
        nodes, node = _number("WORLD_SIZE") // per_node, _number("RANK") // per_node
    elif _is_in_step():
        per_node, nodes, node = _tasks_per_node(), _number("SLURM_STEP_NUM_NODES"), _number("SLURM_NODEID")
    else:
        return f"{job_fact('nodes')} 0"
    environ.setdefault("NODE_RANK", str(node))
    if per_node > 1 or is_elastic:
        return f"{nodes} {per_node}"
    # The one process of a node starts another for each further GPU.
    for name in ("RANK", "LOCAL_RANK", "WORLD_SIZE"):
        environ.pop(name, None)
    return f"{nodes} 0"


def _start_other_nodes(nodes: int) -> None:
    """As Lightning does on one node, this runs the program again on each of the others."""
    import shutil
    import subprocess
    import threading

    if "SLURM_JOB_ID" not in os.environ or not shutil.which("srun"):
        raise RuntimeError(f"studyq: for Lightning to use {nodes} nodes here, add `tasks_per_node: 1` to `resources`")
    spec = getattr(sys.modules["__main__"], "__spec__", None)
    program = [sys.executable, *(["-m", spec.name] if spec else [sys.argv[0]]), *_ARGUMENTS]
    step = ["srun", f"--nodes={nodes - 1}", f"--ntasks={nodes - 1}", "--ntasks-per-node=1", "--kill-on-bad-exit=1"]
    step += [f"--exclude={os.environ['SLURMD_NODENAME']}", f"--chdir={_FIRST_FOLDER}", "--export=ALL"]
    # Only the first node's output is the trial's log, in which metrics are looked for.
    log = os.environ["STUDYQ_METRICS"][: -len("metrics.jsonl")] + "rank-1.log"
    step += [f"--output={log.replace('%', '%%')}"]
    # srun passes the time warning on, which would kill a program that has no handler for it.
    as_node = 'trap "" USR1 USR2; NODE_RANK=$((SLURM_PROCID + 1)) SLURM_PROCID=$((SLURM_PROCID + 1)) exec "$@"'
    step += ["--open-mode=append", "bash", "-c", as_node, "studyq"]
    others = subprocess.Popen([*step, *program], stdin=subprocess.DEVNULL)

    def fail_with_them() -> None:
        if others.wait() != 0:
            print(f"studyq: Lightning failed on another node; see {log}", file=sys.stderr, flush=True)
            os._exit(1)

    threading.Thread(target=fail_with_them, daemon=True).start()
    os.environ["NODE_RANK"] = "0"


# A program may change both before it makes its Trainer.
_ARGUMENTS, _FIRST_FOLDER = sys.argv[1:], os.getcwd()


def _fit_slurm(module: Any) -> None:
    slurm = module.SLURMEnvironment
    detect = slurm.detect
    # Lightning takes any job for one whose processes `srun` has started, and then trains on a single GPU.
    slurm.detect = staticmethod(lambda: _is_in_step() and _tasks_per_node() > 1 and detect())
    # It names the logger's folder, which must be one trial's, and stay the same from job to job.
    if job_fact("shares") or job_fact("warns"):
        slurm.job_id = staticmethod(lambda: None)


def _claim_version(folder: str, version: int) -> int:
    while True:
        try:
            os.makedirs(os.path.join(folder, f"version_{version}"))
            return version
        except FileExistsError:
            version += 1


def _fit_logger(module: Any) -> None:
    """Trials that start together would pick the same `version_N`, and overwrite each other's checkpoints."""
    import glob
    import itertools

    logger = getattr(module, "CSVLogger", None) or module.TensorBoardLogger
    next_version, count = logger._get_next_version, itertools.count(1)
    own = os.environ["STUDYQ_DIR"]

    def own_version(self: Any) -> int:
        note = os.path.join(own, f".lightning-{logger.__name__}-{next(count)}")
        # In another folder, a run that resumes would forget its best checkpoint.
        if os.path.exists(note) and glob.glob(os.path.join(glob.escape(own), "lightning-fit-*.ckpt")):
            with open(note) as file:
                return int(file.read())
        version: int = next_version(self)
        folder = os.path.join(getattr(self, "save_dir", None) or self._root_dir, self.name)
        if module.rank_zero_only.rank != 0 or "://" in folder:
            return version
        version = _claim_version(folder, version)
        if job_fact("warns"):
            with open(note, "w") as file:
                file.write(str(version))
        return version

    logger._get_next_version = own_version


def _fit_signals(module: Any) -> None:
    """Lightning would save where other trials look, and requeue the job, which studyq does itself."""
    module._SignalConnector._slurm_sigusr_handler_fn = lambda *_: None


def _fit_checkpoints(module: Any) -> None:
    connector = module._CheckpointConnector
    found = connector._hpc_resume_path.fget

    def own_checkpoint(self: Any) -> str | None:
        path = found(self)
        is_own = path and os.path.realpath(path).startswith(os.path.realpath(os.environ["STUDYQ_DIR"]) + "/")
        return str(path) if is_own else None

    connector._hpc_resume_path = property(own_checkpoint)


def _fit_loop(module: Any) -> None:
    loop = module._TrainingEpochLoop
    end_batch = loop.on_advance_end

    def end_batch_or_save(self: Any, *args: Any, **options: Any) -> None:
        end_batch(self, *args, **options)
        trainer = self.trainer
        path = getattr(trainer, "_studyq_checkpoint", None)
        if not path or self._should_accumulate():
            return
        # Ranks see the file a moment apart.
        if trainer.strategy.broadcast(os.path.exists(os.environ["STUDYQ_WARNING"])):
            trainer.save_checkpoint(f"{path}.partial")
            if trainer.is_global_zero:
                os.replace(f"{path}.partial", path)
            trainer.strategy.barrier()
            # Lightning kills all its processes when one that it has started exits with another code.
            sys.exit(_RUN_ME_AGAIN if trainer.is_global_zero else 0)

    loop.on_advance_end = end_batch_or_save


def _with_layout(start: Callable[..., None]) -> Callable[..., None]:
    import functools

    @functools.wraps(start)
    def start_with_layout(self: Any, *args: Any, **options: Any) -> None:
        if _LAYOUT not in os.environ:
            os.environ[_LAYOUT] = _find_layout()
        nodes, per_node = map(int, os.environ[_LAYOUT].split())
        if nodes > 1:
            options.setdefault("num_nodes", nodes)
        if per_node > 1 and not args and options.get("devices", "auto") == "auto":
            options["devices"] = per_node
        start(self, *args, **options)
        if nodes > 1 and options["num_nodes"] == nodes and "NODE_RANK" not in os.environ:
            _start_other_nodes(nodes)

    return start_with_layout


def _fit_trainer(module: Any) -> None:
    import contextlib
    import functools
    import signal

    trainer = module.Trainer
    fit, begun = trainer.fit, set()

    def discard(self: Any, path: str) -> None:
        if self.is_global_zero:
            with contextlib.suppress(FileNotFoundError):
                os.remove(path)

    @functools.wraps(fit)
    def fit_or_resume(self: Any, *args: Any, **options: Any) -> Any:
        self._studyq_checkpoint = None
        if sys._getframe(1).f_globals.get("__name__", "").endswith(".tuner.tuning"):
            return fit(self, *args, **options)
        kind = type(args[0] if args else options.get("model")).__name__
        path = os.path.join(os.environ["STUDYQ_DIR"], f"lightning-fit-{kind}.ckpt")
        # The next attempt may skip finished folds or repeat them. Only the first of a kind is the same fit either way.
        if kind in begun:
            discard(self, path)
            return fit(self, *args, **options)
        begun.add(kind)
        # A program with a handler of its own saves by itself.
        is_handled = any(callable(signal.getsignal(number)) for number in (signal.SIGUSR1, signal.SIGUSR2))
        self._studyq_checkpoint = path if job_fact("warns") and not is_handled else None
        if os.path.exists(path):
            args, options = args[:4], {**options, "ckpt_path": path}
        result = fit(self, *args, **options)
        discard(self, path)
        return result

    trainer.__init__, trainer.fit = _with_layout(trainer.__init__), fit_or_resume


def _fit_fabric(module: Any) -> None:
    module.Fabric.__init__ = _with_layout(module.Fabric.__init__)


FITS: dict[str, Callable[[Any], None]] = {}
for _fabric, _pytorch in (("lightning.fabric", "lightning.pytorch"), ("lightning_fabric", "pytorch_lightning")):
    FITS.update(
        {
            f"{_fabric}.plugins.environments.slurm": _fit_slurm,
            f"{_fabric}.loggers.csv_logs": _fit_logger,
            f"{_fabric}.fabric": _fit_fabric,
            f"{_pytorch}.loggers.tensorboard": _fit_logger,
            f"{_pytorch}.trainer.connectors.signal_connector": _fit_signals,
            f"{_pytorch}.trainer.connectors.checkpoint_connector": _fit_checkpoints,
            f"{_pytorch}.loops.training_epoch_loop": _fit_loop,
            f"{_pytorch}.trainer.trainer": _fit_trainer,
        }
    )

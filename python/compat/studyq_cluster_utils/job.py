"""Starts a job's command in a process of its own."""

from __future__ import annotations

import builtins
import os
import signal
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Callable, NoReturn

_OUR_PACKAGES = ("studyq", "studyq_cluster_utils")


def _exec(command: list[str]) -> NoReturn:
    # Python ignores these for itself.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        print(f"studyq: cannot run {command[0]}: {error.strerror}", file=sys.stderr, flush=True)
        os._exit(127 if isinstance(error, FileNotFoundError) else 126)


def _run_script(command: list[str]) -> NoReturn:
    """Does what `python SCRIPT ...` would. Starting Python again, and its imports, would double a short job's time."""
    script = command[1]
    path = os.path.join(os.getcwd(), script)
    sys.argv = command[1:]
    if hasattr(sys, "orig_argv"):
        sys.orig_argv = command
    if not getattr(sys.flags, "safe_path", False):
        sys.path[0] = os.path.dirname(os.path.realpath(script))
    # The script may have a version of its own.
    for name in [name for name in sys.modules if name.partition(".")[0] in _OUR_PACKAGES]:
        del sys.modules[name]
    main = sys.modules["__main__"] = ModuleType("__main__")
    loader = SourceFileLoader("__main__", path)
    vars(main).update(__file__=path, __cached__=None, __loader__=loader, __builtins__=builtins, __annotations__={})
    try:
        exec(compile(loader.get_data(path), path, "exec", dont_inherit=True), vars(main))  # noqa: S102
    except Exception as error:  # noqa: BLE001
        # The first frame is this one.
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(1)
    sys.exit(0)


def _is_script(word: str) -> bool:
    return word.endswith(".py") and not word.startswith("-") and os.path.isfile(word) and os.access(word, os.R_OK)


class Job:
    def __init__(self, command: list[str], is_our_python: bool, in_child: Callable[[], None]) -> None:
        self.exit_code: int | None = None
        self._pid = os.fork()
        if self._pid == 0:
            in_child()
            (_run_script if is_our_python and _is_script(command[1]) else _exec)(command)
        # It can be read once the job may have ended.
        self.alarm, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def has_ended(self) -> bool:
        if self.exit_code is None:
            pid, status = os.waitpid(self._pid, os.WNOHANG)
            if pid:
                self.exit_code = 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
        return self.exit_code is not None

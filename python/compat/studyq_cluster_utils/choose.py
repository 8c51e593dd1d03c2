"""PYTHONPATH comes ahead of installed packages, but the stand-in must be the last resort."""

from __future__ import annotations

import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec


def _is_ours(folder: str) -> bool:
    """True for the copy of another study too, whose trial may have enqueued this one."""
    return os.path.isdir(os.path.join(folder, "studyq_cluster_utils"))


def _find_installed(name: str) -> ModuleSpec | None:
    path = sys.path
    sys.path = [folder for folder in path if not _is_ours(folder)]
    try:
        return importlib.util.find_spec(name)
    finally:
        sys.path = path


def become(name: str) -> None:
    """Replaces the module that is being imported."""
    del sys.modules[name]
    spec = _find_installed(name)
    # A mere folder of that name, such as a checkout, has no location.
    if spec is not None and spec.loader is not None and spec.has_location:
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    else:
        sys.modules[name] = sys.modules[f"{name}.client"] = importlib.import_module("studyq_cluster_utils.client")

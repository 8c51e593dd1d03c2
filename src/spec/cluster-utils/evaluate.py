"""Evaluates the Python in a cluster_utils spec. A request comes on standard input, and the answer goes to the output."""

import sys

# A json.py of the user's must not stand in for the real one, though expressions may import from their folder.
USER_PATH = sys.path[:]
sys.path[:] = [entry for entry in sys.path if entry]

import ast  # noqa: E402
import json  # noqa: E402
import os  # noqa: E402
import re  # noqa: E402
import time  # noqa: E402
import warnings  # noqa: E402
from typing import Any, Dict, List  # noqa: E402


class Section(Dict[str, Any]):
    """A table whose keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]

    def __repr__(self) -> str:
        return json.dumps(self, indent=4, sort_keys=True)


def as_json(value: Any) -> str:
    """Raises for what no spec file could hold, such as bytes."""
    return json.dumps(value)


def interpolate(text: str, names: Dict[str, Any]) -> str:
    source = re.sub(r"\{[^}]*\}", lambda field: field.group().replace("$", "ENV_"), text)
    try:
        filled = eval('f"%s"' % source, dict(names))
    except BaseException:
        return as_json(text)
    if filled == text:
        return as_json(text)
    try:
        return as_json(eval(filled, {"__builtins__": None}))
    except BaseException:
        return as_json(str(filled))


def literal(text: str) -> Any:
    try:
        return as_json(ast.literal_eval(text))
    except BaseException:
        return None


def answer(settings: Section, templates: List[str], literals: List[str]) -> Dict[str, Any]:
    names = {"ENV_" + name: value for name, value in os.environ.items()}
    names.update(settings, __timestamp__=time.strftime("%H:%M:%S-%d%b%y"))
    return {
        "templates": [interpolate(text, names) for text in templates],
        "literals": [literal(text) for text in literals],
    }


def main() -> None:
    request = json.loads(sys.stdin.buffer.read().decode(), object_hook=Section)
    sys.path[:] = USER_PATH
    warnings.simplefilter("ignore")
    # Expressions and wrappers of python3 may print, so the answer is the last line.
    print("\n" + json.dumps(answer(request["settings"], request["templates"], request["literals"])))


main()

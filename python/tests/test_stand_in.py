import copy
import json
import os
import pickle
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import cluster_utils
from studyq_cluster_utils import client
from studyq_cluster_utils.arguments import job_arguments, python_literal

EXPRESSIONS = {
    "{a*3}": 6,
    "x_{a}": "x_2",
    "{a>1}": True,
    "{a:03d}": "002",
    "{a}/4": 0.5,
    "{a}-{a}": 0,
    "{[i/a for i in range(3)]}": [0.0, 0.5, 1.0],
    "{'a' if a>1 else 'b'}": "a",
    "{None}": None,
    "{{a}}": "{a}",
    "1+1": "1+1",
    "{nope}": "{nope}",
    "{$UNSET}/x": "{$UNSET}/x",
    "{$N}": 12,
    "{b}": "{a*3}",
    "{opt.lr}": 0.1,
    'say "{a}" \\': 'say "{a}" \\',
}


class Arguments(unittest.TestCase):
    def test_version_2_5_gets_two_dictionaries(self):
        arguments = job_arguments("2.5", {"a": [1], "id": 7}, frozenset("a"), ("127.0.0.1", 9), Path("unused"))
        self.assertEqual(arguments, ["{'_id': 7, 'ip': '127.0.0.1', 'port': 9}", "{'a': (1,), 'id': 7}"])


class StandIn(unittest.TestCase):
    """The real client, where it is installed, must pass the same tests."""

    module = client

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def load(self, params, *overrides):
        literal = python_literal(params, frozenset(["pair"]))
        return self.module.initialize_job(["job.py", "--parameter-dict", literal, *overrides], verbose=False)

    def test_evaluates_expressions(self):
        with mock.patch.dict(os.environ, N="12"):
            params = self.load({"a": 2, "b": "{a*3}", "opt": {"lr": 0.1}, "all": list(EXPRESSIONS)}, "a=5")
        self.assertEqual(repr(params.all), repr(list(EXPRESSIONS.values())))
        self.assertEqual(params.a, 5)

    def test_resolves_imports(self):
        files = [self.folder / "first.json", self.folder / "second.json"]
        files[0].write_text(json.dumps({"l": [1, 2], "x": 1, "opt": {"lr": 1, "eps": 2}, "pair": [0]}))
        files[1].write_text(json.dumps({"x": 2}))
        params = self.load({"__import__": list(map(str, files)), "l*": [3], "opt": {"lr": 9}, "pair": [7]})
        self.assertEqual(params, {"l": [1, 2, 3], "x": 2, "opt": {"lr": 9, "eps": 2}, "pair": [7]})

    def test_parameters_are_fixed_but_can_be_copied(self):
        params = self.load({"opt": {"lr": float("inf")}})
        self.assertRaises(TypeError, setattr, params.opt, "lr", 1)
        self.assertRaises(TypeError, delattr, copy.deepcopy(params), "opt")
        self.assertRaises(AttributeError, getattr, params, "absent")
        for twin in (params._mutable_copy(), pickle.loads(pickle.dumps(params))):
            twin.opt.lr = 1
            self.assertEqual((twin.opt.lr, params.opt.lr), (1, float("inf")))

    def test_writes_its_files_and_carries_on_without_a_server(self):
        params = self.load({"opt": {"lr": 1e-5, "betas": [0.9, 1]}, "working_dir": str(self.folder)})
        self.module.exit_for_resume()
        self.module.finalize_job({"loss": 3.0, "none": None, "time_elapsed": 1}, params)
        self.assertEqual((self.folder / "metrics.csv").read_bytes(), b"loss,none,time_elapsed\r\n3.0,,1\r\n")
        choice = f'opt.lr,opt.betas,working_dir\r\n1e-05,"[0.9, 1]",{self.folder}\r\n'
        self.assertEqual((self.folder / "param_choice.csv").read_bytes().decode(), choice)
        self.assertEqual((self.folder / "settings.json").read_text(), json.dumps(params, indent=4, sort_keys=True))


@unittest.skipIf(cluster_utils is client, "needs cluster_utils")
class RealClient(StandIn):
    module = cluster_utils

import contextlib
import copy
import importlib.util
import io
import json
import os
import pickle
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import studyq

try:
    import numpy as np
except ImportError:
    np = None


class Trial(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def call(self, function, *arguments, **variables):
        """Returns the exit code, the reports and standard error."""
        metrics, errors, code = self.folder / "metrics", io.StringIO(), 0
        metrics.write_text("")
        studyq.params.cache_clear()
        environment = mock.patch.dict(os.environ, {"STUDYQ_METRICS": str(metrics), **variables}, clear=True)
        with environment, mock.patch("sys.argv", ["train.py", *arguments]), contextlib.redirect_stderr(errors):
            try:
                function()
            except SystemExit as stop:
                code = stop.code
        return code, metrics.read_text().splitlines(), errors.getvalue()

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return str(self.folder / name)

    def test_outside_a_study_takes_a_file_and_overrides(self):
        file = self.write("lr=1.json", '{"model": {"depth": 2}, "model.width": 3.0, "lr": 1}')
        overrides = ["model.depth=4", "lr=1e-3", "on=True", "off=false", "name=a=b", "betas=[0.9,1]", "empty="]
        _, reports, _ = self.call(studyq.main(lambda **all: all), file, *overrides)
        expected = {"model": {"depth": 4, "width": 3.0}, "lr": 0.001, "on": True, "off": False, "name": "a=b"}
        self.assertEqual(reports, [json.dumps({**expected, "betas": [0.9, 1], "empty": ""})])

    @unittest.skipUnless(importlib.util.find_spec("yaml"), "needs PyYAML")
    def test_reads_yaml_as_a_spec_does(self):
        file = self.write("p.yaml", "lr: 1e-3\nland: no\nflag: true\nnothing: null")
        _, reports, _ = self.call(studyq.main(lambda **all: all), file)
        self.assertEqual(reports, ['{"lr": 0.001, "land": "no", "flag": true, "nothing": null}'])

    def test_a_bad_command_line_says_what_is_wrong(self):
        for arguments, words in [
            ([], "needs lr; pass lr=VALUE"),
            (["--lr", "1"], "found --lr"),
            (["lr=1", "2"], "found '2'"),
            (["lr=1", "lr.x=2"], "since lr is 1"),
            (["absent.json"], "cannot read absent.json"),
            ([self.write("list.json", "[]")], "must hold a table"),
        ]:
            code, reports, errors = self.call(studyq.main(lambda lr: lr), *arguments)
            self.assertEqual((code, reports), (2, []))
            self.assertIn(words, errors)
        self.assertIn("does not take lt", self.call(studyq.main(lambda lr=1: lr), "lt=2")[2])

    def test_main_may_have_parentheses_and_says_if_it_is_never_called(self):
        self.assertEqual(self.call(studyq.main()(lambda lr: lr), "lr=2")[1], ['{"objective": 2}'])
        for ending, is_told in [("", True), ("train()", False), ("1 / 0", False)]:
            script = f"import studyq\n@studyq.main\ndef train(): pass\n{ending}"
            folder = Path(studyq.__file__).parent.parent
            ran = subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True, check=False)
            self.assertEqual(b"train() was never called" in ran.stderr, is_told, ending)

    def test_the_seed_is_known_whatever_the_arguments(self):
        for arguments, seed in [(["seed=3"], 3), ([self.write("p.json", '{"seed": 4}')], 4), (["data/", "-v"], 0)]:
            self.assertEqual(self.call(lambda: studyq.report(s=studyq.seed()), *arguments)[1], [f'{{"s": {seed}}}'])

    def test_parameters_can_be_copied_and_sent_to_workers(self):
        self.call(studyq.params, 'layers=[{"size": 3}]')
        params = studyq.params()
        for twin in (copy.deepcopy(params), pickle.loads(pickle.dumps(params))):
            self.assertEqual(twin.layers[0].size, 3)
        self.assertIs(type(params.to_dict()["layers"][0]), dict)
        self.assertRaisesRegex(AttributeError, "there are: layers", getattr, params, "layer")

    def test_only_the_first_rank_reports(self):
        for variables, is_heard in [
            ({"RANK": "0", "WORLD_SIZE": "2", "SLURM_PROCID": "1", "SLURM_STEP_NUM_TASKS": "2"}, True),
            ({"RANK": "8"}, True),
            ({"RANK": "2", "WORLD_SIZE": "4", "LOCAL_RANK": "0"}, False),
            ({"OMPI_COMM_WORLD_RANK": "1", "OMPI_COMM_WORLD_SIZE": "2"}, False),
            ({"LOCAL_RANK": "1"}, False),
        ]:
            _, reports, _ = self.call(lambda: studyq.report(loss=1), **variables)
            self.assertEqual(reports, ['{"loss": 1}'] * is_heard, variables)

    def test_a_rank_stays_silent_after_its_process_group_has_ended(self):
        distributed = mock.Mock(**{"is_initialized.side_effect": [True, False], "get_rank.return_value": 1})
        with mock.patch.dict("sys.modules", {"torch.distributed": distributed}):
            _, reports, _ = self.call(lambda: [studyq.report(loss=1), studyq.report(loss=2)])
        self.assertEqual(reports, [])

    @unittest.skipUnless(np, "needs numpy")
    def test_takes_numpy_values(self):
        metrics = {"a": np.float32(0.5), "b": np.ones((1, 1)), "c": np.arange(2), "d": np.longdouble(2), "e": np.True_}
        _, reports, _ = self.call(lambda: studyq.report(metrics, step=np.int64(3)))
        self.assertEqual(reports, ['{"a": 0.5, "b": 1.0, "c": [0, 1], "d": 2.0, "e": true, "step": 3}'])

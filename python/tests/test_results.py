import csv
import tempfile
import unittest
from pathlib import Path

from studyq_cluster_utils.results import read_cells


class Cells(unittest.TestCase):
    def test_a_tensorflow_scalar_is_read_as_its_number(self):
        vector = "tf.Tensor([1. 2.], shape=(2,), dtype=float32)"
        written = {
            "loss": "tf.Tensor(1e-05, shape=(), dtype=float32)",
            "count": "tf.Tensor(-3, shape=(), dtype=int64)",
            "vector": vector,
        }
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "metrics.csv")
            with open(path, "w", newline="") as file:
                csv.writer(file).writerows([written.keys(), written.values()])
            self.assertEqual(read_cells(path), {"loss": "1e-05", "count": "-3", "vector": vector})

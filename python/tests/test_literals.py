import ast
import random
import unittest

from studyq_cluster_utils.arguments import python_literal


def any_value(rng, depth=0):
    kinds = [
        lambda: rng.choice([None, True, False, float("inf"), float("-inf"), -0.0]),
        lambda: rng.choice([1, -1]) * rng.getrandbits(rng.choice([3, 64, 200])),
        lambda: rng.uniform(-1, 1) * 10.0 ** rng.randint(-300, 300),
        lambda: "".join(rng.choices(["inf", "'", '"', "\\", "\n", "{", "é", "😀"], k=rng.randrange(5))),
        lambda: [any_value(rng, depth + 1) for _ in range(rng.randrange(4))],
        lambda: {f"it's {i}": any_value(rng, depth + 1) for i in range(rng.randrange(4))},
    ]
    return rng.choice(kinds if depth < 3 else kinds[:4])()


class Literals(unittest.TestCase):
    def test_python_reads_any_parameters_back_exactly(self):
        for seed in range(300):
            rng = random.Random(seed)
            pair = [any_value(rng) for _ in range(rng.randrange(3))]
            params = {"any": any_value(rng), "model": {"pair": pair}, "pair": pair}
            read = ast.literal_eval(python_literal(params, frozenset(["model.pair"])))
            self.assertEqual(repr(read), repr({**params, "model": {"pair": tuple(pair)}}), f"seed {seed}")

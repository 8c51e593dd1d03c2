import collections
import os
import pickle
import random
import tempfile
import unittest

from studyq_cluster_utils.pickles import OPAQUE, decode

try:
    import numpy as np
except ImportError:
    np = None

# Sent by cluster_utils 3.0.0 with numpy 1.26.
HEAD = "8c20636c75737465725f7574696c732e626173652e636f6d6d756e69636174696f6e948c0c4d6573736167655479706573949394"
STARTED = bytes.fromhex(f"8004954600000000000000{HEAD}4b00859452944b078c02766d94869486942e")
RESUME = bytes.fromhex(f"8004954100000000000000{HEAD}4b04859452944b07859486942e")
EARLY = bytes.fromhex(
    f"800495c300000000000000{HEAD}4b06859452944b077d94288c046c6f7373948c156e756d70792e636f72652e6d756c74696172726179"
    "948c067363616c61729493948c056e756d7079948c0564747970659493948c02663494898887945294284b038c013c944e4e4e4affffffff"
    "4affffffff4b0074946243040000803e94869452948c0173944b018c01619447400000000000000075869486942e"
)
# (6, (7, {"loss": jax.numpy.float32(0.5)})), pickled with JAX 0.10 and numpy 2.4.
WITH_JAX = bytes.fromhex(
    "800495d6000000000000004b064b077d948c046c6f7373948c0e6a61782e5f7372632e6172726179948c125f7265636f6e7374727563745f"
    "6172726179949394288c166e756d70792e5f636f72652e6d756c74696172726179948c0c5f7265636f6e7374727563749493948c056e756d"
    "7079948c076e6461727261799493944b008594430162948794284b012968088c0564747970659493948c02663494898887945294284b038c"
    "013c944e4e4e4affffffff4affffffff4b007494628943040000003f9474947d948c097765616b5f74797065948973749452947386948694"
    "2e"
)
PROTOCOLS = (2, 3, 4, 5)


def any_data(rng, depth=0):
    kinds = [
        lambda: rng.choice([None, True, False, float("inf"), -0.0]),
        lambda: rng.choice([1, -1]) * rng.getrandbits(rng.choice([7, 16, 31, 64, 200])),
        lambda: rng.uniform(-1, 1) * 10 ** rng.randint(-300, 300),
        lambda: "".join(rng.choices("a'\n\\é😀", k=rng.choice([0, 1, 5, 300]))),
        lambda: [any_data(rng, depth + 1) for _ in range(rng.randrange(5))],
        lambda: [any_data(rng, depth + 1)] * 2,
        lambda: tuple(any_data(rng, depth + 1) for _ in range(rng.randrange(6))),
        lambda: {f"key {i}": any_data(rng, depth + 1) for i in range(rng.randrange(4))},
    ]
    return rng.choice(kinds if depth < 4 else kinds[:4])()


def without_tuples(value):
    if isinstance(value, dict):
        return {key: without_tuples(member) for key, member in value.items()}
    return [without_tuples(item) for item in value] if isinstance(value, (list, tuple)) else value


class MakesDirectory:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


class Decoding(unittest.TestCase):
    def test_reads_captured_datagrams(self):
        self.assertEqual(decode(STARTED), [0, [7, "vm"]])
        self.assertEqual(decode(WITH_JAX), [6, [7, {"loss": 0.5}]])
        self.assertEqual(decode(RESUME), [4, [7]])
        self.assertEqual(repr(decode(EARLY)), "[6, [7, {'loss': 0.25, 's': 1, 'a': 2.0}]]")

    def test_any_data_comes_back_exactly(self):
        for seed in range(150):
            value = any_data(random.Random(seed))
            data = pickle.dumps(value, PROTOCOLS[seed % 4])
            self.assertEqual(repr(decode(data)), repr(without_tuples(value)), f"seed {seed}")

    def test_a_damaged_datagram_is_data_or_a_value_error(self):
        outcomes = collections.Counter()
        for seed in range(1000):
            rng = random.Random(seed)
            data = bytearray(rng.choice([STARTED, EARLY]))
            for _ in range(rng.randint(1, 3)):
                start = rng.randrange(len(data))
                data[start : start + rng.randrange(3)] = rng.choices(range(256), k=rng.randrange(3))
            try:
                decode(bytes(data))
                outcomes["read"] += 1
            except ValueError:
                outcomes["refused"] += 1
        self.assertEqual(set(outcomes), {"read", "refused"})

    def test_calls_nothing_and_keeps_the_data_around_it(self):
        with tempfile.TemporaryDirectory() as folder:
            value = collections.OrderedDict(odd=MakesDirectory(os.path.join(folder, "made")), loss=1.5)
            for protocol in PROTOCOLS:
                self.assertEqual(decode(pickle.dumps(value, protocol)), {"odd": OPAQUE, "loss": 1.5})
            self.assertEqual(os.listdir(folder), [])

    def test_refuses_what_would_be_huge_or_endless(self):
        endless, huge = [], ["x"]
        endless.append(endless)
        for _ in range(15):
            huge = [huge] * 10
        for data in (pickle.dumps(endless), pickle.dumps(huge), b"\x80\x04)" + b"\x85" * 60_000 + b"."):
            self.assertRaises(ValueError, decode, data)

    @unittest.skipUnless(np, "needs numpy")
    def test_reads_numpy_scalars_and_arrays_of_one(self):
        for protocol in (3, 4, 5):
            for code in ("?", "i1", "i2", "i4", "i8", "u1", "u8", "f2", "f4", "f8", ">f4"):
                array = np.array([2.5]).astype(code)
                decoded = decode(pickle.dumps([array[0], array, np.repeat(array, 2)], protocol))
                self.assertEqual(repr(decoded), repr([array.item(), array.item(), OPAQUE]), code)

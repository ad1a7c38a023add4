"""Programs that would hang, exhaust memory or do harm if they were run, or followed without bounds."""

import io
import zipfile

_BRANCHES = "".join(f"if flag{n}:\n    x = np.concatenate([x, x[:{n}]])\n" for n in range(300))
_NESTED = "".join(f"{' ' * n}if flag{n}:\n" for n in range(90)) + " " * 90 + "y = 1\n"
_LOOPS = "".join(f"{' ' * n}for i{n} in range(50):\n" for n in range(19)) + " " * 19 + "k = i0\n"
_DOUBLING = "".join(f"def f{n}(x):\n    return f{n + 1}(x) + f{n + 1}(x)\n" for n in range(60))
_CYCLE = "".join(
    f"def f{n}(t):\n    if t.a:\n        f{(n + 1) % 5}(t.b), f{(n + 1) % 5}(t.c)\n"
    for n in range(5)
)
_ALIASES = "a0: &a0 [1, 1]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 14)
)


def doubled(start, step, times=60):
    return f"v = {start}\n" + f"v = {step}\n" * times


def archive(name, start=b""):
    """A member of zeros that claims to unpack to 3 GB."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr(name, start + bytes(30_000_000))
        packed.getinfo(name).file_size = 3_000_000_000
    return content.getvalue()


# Each is the program, or a function that gives the files of a folder with a main.py.
PROGRAMS = {
    "an endless loop": "def f():\n    n = 0\n    while True:\n        n += 1\nif flag:\n    f()\n",
    "an endless generator": "def g():\n    while True:\n        yield 1\nif flag:\n    list(g())\n",
    "endless iterators": (
        "import itertools as it\nif flag:\n    sum(it.count())\n    sorted(it.cycle([1]))\n"
        "    list(it.repeat(1))\nlist(it.product(range(99), repeat=99))\n"
        "list(it.permutations(range(50)))\nlist(it.combinations(range(90), 40))\n"
    ),
    "a list that grows as it is read": "a = [1]\nif flag:\n    for v in a:\n        a.append(v)\n",
    "recursion": "def f(n):\n    return f(n + 1)\nf(0)\n",
    "recursion that forks": "def f(n):\n    return f(n + 1) + f(n + 2)\nf(0)\n",
    "a walk over an unknown tree": "def f(t):\n    for child in t.children():\n        f(child)\nf(root)\n",
    "functions that call each other": _CYCLE + "f0(root)\n",
    "recursion after a return": (
        "def f(t):\n    if t.a:\n        return 0\n    return f(t.b) + f(t.c)\nf(root)\n"
    ),
    "calls that double": _DOUBLING + "f0(1)\n",
    "attributes that recurse": (
        "class A:\n    def __getattr__(self, name):\n        return self.other\nA().x\n"
    ),
    "an import cycle": lambda: {
        "main.py": "import a\n",
        "a.py": "from b import *\n",
        "b.py": "from a import *\nimport main\nprint(absent)\n",
    },
    "hundreds of branches": "x = np.zeros(3)\n" + _BRANCHES,
    "nested branches": _NESTED,
    "nested loops": _LOOPS,
    "a long expression": "y = " + " + ".join(["1"] * 2500) + "\n",
    "huge powers": (
        "import math\n9 ** 9 ** 9\n1 << 10 ** 11\npow(9, 9 ** 9)\nmath.factorial(10 ** 9)\n"
        "math.comb(10 ** 9, 10 ** 8)\nround(1, -(10 ** 9))\nint('9' * 99999)\n10 ** -(10 ** 9)\n"
    ),
    "a number that squares": doubled("3", "v * v"),
    "a size that squares": doubled("len(a) + len(b) + len(c)", "v * v + 1") + "np.zeros(v)\n",
    "a size that nests": doubled("len(a)", "v // 3 + v % 5 + min(v, 7)")
    + "np.zeros(v) + np.zeros(3)\n",
    "huge sequences": (
        "[0] * 10 ** 11\n(0, 1) * 10 ** 11\n'ab' * 10 ** 11\nb'a' * 10 ** 11\nbytes(10 ** 11)\n"
        "list(range(10 ** 11))\n[i for i in range(10 ** 11)]\nset(range(10 ** 11))\n"
        "dict.fromkeys(range(10 ** 11))\nsum(range(10 ** 11))\nprint(*range(10 ** 11))\n"
    ),
    "huge texts": (
        "'a'.ljust(10 ** 11)\n'a'.zfill(10 ** 11)\n'a'.center(10 ** 11)\nf'{1:{10 ** 11}}'\n"
        "'%*d' % (10 ** 11, 1)\n'{:{}}'.format(1, 10 ** 11)\nformat(1, '9' * 11)\n"
        "'\\t'.expandtabs(2 * 10 ** 9)\n('a' * 99999).replace('a', 'a' * 99999)\n"
        "('a' * 99999).join('a' * 99999)\n"
    ),
    "a text that doubles": doubled("'ab'", "v + v") + doubled("'ab'", "f'{v}{v}{v}'"),
    "a pattern that backtracks": "import re\nre.match('(a+)+$', 'a' * 90 + 'b')\n",
    "a list that doubles": doubled("[1]", "v + v") + doubled("[1]", "[*v, *v]"),
    "nests that double": (
        doubled("[np.zeros(1)]", "[v, v]")
        + "import copy, json\nw = copy.deepcopy(v)\nv == w\nstr(v)\njson.dumps(v)\nnp.array(v)\nunseen(w)\n"
    ),
    "tuples that double": doubled("(1,)", "(v, v)") + "{v: 1}\nv in [v]\nf'{v}'\nnp.zeros(v)\n",
    "nests that double in a branch": (
        doubled("(1,)", "(v, v)")
        + "u = v\n"
        + doubled("(2,)", "(v, v)")
        + "w = u if flag else v\nw[0]\n"
    ),
    "a list that holds itself": "a = []\na.append(a)\nnp.array(a)\na == a[:]\nstr(a)\nunseen(a)\n",
    "huge arrays": (
        "np.zeros((10 ** 11, 10 ** 11)).sum(0).tolist()\nnp.arange(10 ** 11)\nnp.eye(10 ** 11)\n"
        "np.split(np.zeros(10 ** 11), 10 ** 11)\nnp.tile(np.arange(3), 10 ** 11)\n"
        "np.repeat([1, 2], 10 ** 11)\nnp.zeros((1,) * 10 ** 11)\nlist(np.ones(10 ** 11, int))\n"
    ),
    "huge tensors": (
        "import torch\nt = torch.zeros(10 ** 11)\nt.split(1)\nt.unbind()\nt.chunk(10 ** 11)\n"
        "tf.unstack(tf.zeros([10 ** 11]))\ntf.split(tf.zeros([10 ** 11]), 10 ** 11)\n"
        "tf.range(10 ** 11)\ntf.fill([10 ** 11], 1)\ntf.tile([1], [10 ** 11])\n"
    ),
    "a huge model": (
        "from torch import nn\nnn.Sequential(*[nn.Linear(2, 2) for _ in range(10 ** 11)])\n"
        "nn.LSTM(2, 2, num_layers=10 ** 11)\n"
    ),
    "aliases in YAML": lambda: {
        "main.py": "import yaml\nc = yaml.safe_load(open('c.yaml'))\nnp.array(c['a13'])\n",
        "c.yaml": _ALIASES,
    },
    "nesting in JSON": lambda: {
        "main.py": "import json\njson.load(open('c.json'))\n",
        "c.json": "[" * 200_000,
    },
    "archives that unpack to gigabytes": lambda: {
        "main.py": (
            "import keras, torch\nnp.load('a.npz')['x']\nkeras.models.load_model('a.keras')\n"
            "torch.load('a.pt')\n"
        ),
        "a.npz": archive("x.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\x7f"),
        "a.keras": archive("config.json"),
        "a.pt": archive("a/data.pkl"),
    },
}

"""Reading the tables in samples/. Their format is described in docs/adding-an-op.md."""

import hashlib
import itertools
import re
from pathlib import Path
from typing import NamedTuple

from tests.oracle.environments import ENVIRONMENTS

SAMPLES = Path(__file__).with_name("samples")
_OPTIONS = re.compile(r"\{\{(.*?)\}\}(?!\})", re.DOTALL)
_ARRAYS = """import numpy as np
def A(*shape, dtype="float32"): return np.ones(shape, dtype)
"""
# What samples may use, by a word in their environment's imports.
_HELPERS = {
    "tensorflow": 'def T(*shape, dtype="float32"): return tf.ones(shape, dtype)\n',
    "keras": "layers, K = keras.layers, keras.backend\n",
    "torch": 'def T(*shape, dtype="float32"): return torch.ones(shape, dtype=getattr(torch, dtype))\n',
    "jax": 'def T(*shape, dtype="float32"): return jnp.ones(shape, dtype)\n',
}


class Sample(NamedTuple):
    """With `gap`, dryfit may know less than the framework. It may never be wrong."""

    environment: str
    setup: str
    text: str
    line: int
    gap: bool

    @property
    def code(self):
        imports = ENVIRONMENTS[self.environment].imports
        helpers = "".join(text for word, text in _HELPERS.items() if word in imports)
        return imports + _ARRAYS + helpers + self.setup + self.text

    @property
    def key(self):
        return hashlib.sha1((self.setup + self.text).encode()).hexdigest()[:12]


def table_names():
    return sorted(path.stem for path in SAMPLES.glob("*.txt"))


def _expanded(text):
    parts = _OPTIONS.split(text)
    options = [part.split("|") if index % 2 else [part] for index, part in enumerate(parts)]
    return ["".join(choice) for choice in itertools.product(*options)]


def read_table(name):
    samples, environments, setup = [], [], ""
    lines = enumerate((SAMPLES / f"{name}.txt").read_text().splitlines(), 1)
    for number, line in lines:
        if line.startswith("@ "):
            environments = line.split()[1:]
        elif line.startswith(">"):
            setup += line[2:] + "\n"
        elif line == "---":
            setup = ""
        elif line.strip() and not line.startswith("#"):
            if line == "```":
                block = itertools.takewhile(lambda entry: entry[1] != "```", lines)
                line = "\n".join(text for _, text in block)
            text, gap = re.subn(r" +# gap\b.*", "", line)
            for environment, one in itertools.product(environments, _expanded(text)):
                samples.append(Sample(environment, setup, one, number, bool(gap)))
    return samples

"""The real frameworks that judge dryfit, and the store of what they answered."""

import atexit
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from dryfit.profiles.releases import profile_of

ROOT = Path(__file__).parents[2]
_WORKER = Path(__file__).with_name("worker.py")
_TF = "import tensorflow as tf\n"
_TORCH = "import torch\nimport torch.nn.functional as F\nfrom torch import nn\n"
_JAX = "import jax\nimport jax.numpy as jnp\nfrom jax import lax\n"
_FLAX = _JAX + "import flax\nimport optax\n"
_NEWEST = ("tf2.21", "keras3", "numpy2")
_TWO_DEVICES = (("XLA_FLAGS", "--xla_force_host_platform_device_count=2"),)
_TRACED = (*_TWO_DEVICES, ("TRACE_SAMPLES", "1"))


class Environment(NamedTuple):
    """`folder` is the virtual environment under .frameworks/, or empty for the one that runs the tests.

    `preparation` is run before any job, and dryfit does not see it.
    """

    releases: tuple
    folder: str
    imports: str
    variables: tuple = ()
    preparation: str = ""

    def profile(self):
        return profile_of(*self.releases)


ENVIRONMENTS = {
    "python": Environment(_NEWEST, "", ""),
    "torch": Environment(_NEWEST, "", _TORCH, (("OMP_NUM_THREADS", "1"),)),
    "torchvision": Environment(
        _NEWEST,
        "torchvision",
        _TORCH + "import torchvision\n",
        (("OMP_NUM_THREADS", "1"),),
        "import downloads\ndownloads.install()\n",
    ),
    "jax": Environment(_NEWEST, "", _JAX, _TWO_DEVICES),
    "flax": Environment(_NEWEST, "", _FLAX, _TWO_DEVICES),
    "jax-traced": Environment(_NEWEST, "", _JAX, _TRACED),
    "flax-traced": Environment(_NEWEST, "", _FLAX, _TRACED),
    "current": Environment(_NEWEST, "", _TF + "import keras\n"),
    "tf-keras": Environment(
        ("tf2.21", "tfkeras2.21", "numpy2"),
        "",
        _TF + "import tf_keras as keras\n",
        (("TF_USE_LEGACY_KERAS", "1"),),
    ),
    "tf2.3": Environment(("tf2.3", "tfkeras2.3", "numpy1"), "tf2.3", _TF + "keras = tf.keras\n"),
    "tf1.15": Environment(
        ("tf1.15", "tfkeras1.15", "numpy1"), "tf1.15", _TF + "keras = tf.keras\n"
    ),
    "keras2.3": Environment(("tf1.15", "keras2.3", "numpy1"), "tf1.15", _TF + "import keras\n"),
    "keras1.2": Environment(("tf1.0", "keras1", "numpy1"), "tf1.0", _TF + "import keras\n"),
    "theano": Environment(
        ("tf1.0", "keras1-theano", "numpy1"),
        "tf1.0",
        "import keras\n",
        (("KERAS_BACKEND", "theano"), ("THEANO_FLAGS", "cxx=,optimizer=fast_compile")),
    ),
}


# Workers that wait for jobs, by what they have loaded. A framework takes seconds to import.
_IDLE = defaultdict(list)


def _start(name, preload):
    environment = ENVIRONMENTS[name]
    python = ROOT / ".frameworks" / environment.folder / "bin" / "python"
    if environment.folder and not python.exists():
        raise SystemExit(f"{name} is not installed: run `make old-frameworks`")
    home = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    variables = {
        **os.environ,
        "TF_CPP_MIN_LOG_LEVEL": "3",
        "CUDA_VISIBLE_DEVICES": "",
        "KERAS_BACKEND": "tensorflow",
        "KERAS_HOME": str(home),
        "MPLBACKEND": "Agg",
        **dict(environment.variables),
    }
    start = environment.imports + environment.preparation + preload
    command = [python if environment.folder else sys.executable, _WORKER, start]
    with open(home / "log", "w") as log:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
        worker = subprocess.Popen(command, env=variables, text=True, **pipes)
    if not worker.stdout.readline():
        raise RuntimeError(f"{name} did not start: {(home / 'log').read_text()[-2000:]}")
    return worker


def ask(name, jobs, preload=""):
    """The answers of a real framework to sample or program jobs (see worker.py)."""
    answers, idle = [], _IDLE[name, preload]
    while len(answers) < len(jobs):
        try:
            worker = idle.pop()
        except IndexError:
            worker = _start(name, preload)
        with tempfile.NamedTemporaryFile("r") as output:
            print(json.dumps([jobs[len(answers) :], output.name]), file=worker.stdin, flush=True)
            if worker.stdout.readline():
                idle.append(worker)
            answers += map(json.loads, output)
        if len(answers) < len(jobs):
            answers.append({"fails": "killed", "message": ""})
    return answers


def load_answers(path):
    return json.loads(path.read_text()) if path.exists() else {}


def save_answers(path, answers):
    """One answer a line, so that a change to a table makes a small diff."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [
        f"{json.dumps(key)}:{json.dumps(answer, separators=(',', ':'))}"
        for key, answer in answers.items()
    ]
    draft = path.with_suffix(f".{os.getpid()}")
    draft.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    draft.replace(path)

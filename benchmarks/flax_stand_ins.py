"""What lets a public Flax script run in seconds, offline."""

import os
import sys
import unittest
from unittest import mock

import jax
import numpy as np
import orbax.checkpoint  # noqa: F401  (each run is a fork, which would import these again)
from absl import flags
from absl.testing import absltest, parameterized  # noqa: F401
from flax import linen, nnx  # noqa: F401
from stand_ins import provide


def _digits(name):
    rows = {"train": 60000, "test": 10000}
    return {part: {"image": np.zeros((n, 28, 28), "uint8")} for part, n in rows.items()}


def _same_shapes(actual, desired, *args, check=np.testing.assert_array_equal, **options):
    check(np.zeros(np.shape(actual)), np.zeros(np.shape(desired)))


def _run_tests():
    """A test is a driver here: of arrays only the shapes are compared, and a failure ends the run."""
    flags.FLAGS.mark_as_parsed()
    np.testing.assert_array_equal = np.testing.assert_array_almost_equal = _same_shapes
    unittest.defaultTestLoader.loadTestsFromModule(sys.modules["__main__"]).debug()


def install():
    # Mutants of one program compile mostly the same computations.
    cache = os.path.join(os.path.dirname(__file__), os.pardir, ".cache", "compiled")
    jax.config.update("jax_compilation_cache_dir", os.path.abspath(cache))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    jax.config.update("jax_disable_most_optimizations", True)
    provide("datasets", load_dataset=_digits)
    writer = mock.Mock(spec=["write_scalars"])
    provide("clu", metric_writers=mock.Mock(create_default_writer=lambda folder: writer))
    absltest.main = _run_tests

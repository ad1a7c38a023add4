"""The distributed GAN example: killed, resumed, and compared with an undisturbed run."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.kit.backends import BACKEND

pytestmark = pytest.mark.skipif(BACKEND != "tensorflow", reason="tf.distribute")
EXAMPLE = Path(__file__).parents[2] / "examples" / "distributed_gan.py"


@contextlib.contextmanager
def started(folder, name, strategy, epochs):
    """The example on 5 images in batches of 4, so that one replica ends each epoch empty."""
    command = [sys.executable, EXAMPLE, "--strategy", strategy, "--epochs", str(epochs)]
    command += ["--images", "images", "--size", "4", "--batch-size", "4"]
    command += ["--checkpoint", f"{name}.npz", "--output", f"{name}.png"]
    environment = {name: value for name, value in os.environ.items() if name != "TF_CONFIG"}
    with subprocess.Popen(
        command,
        cwd=folder,
        env=environment | {"NO_GCE_CHECK": "true"},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def finish(folder, *options):
    with started(folder, *options) as process:
        output, _ = process.communicate(timeout=600)
    assert process.returncode == 0
    return output


def test_killed_workers_resume_and_equal_an_undisturbed_mirrored_run(tmp_path):
    (tmp_path / "images").mkdir()
    for index, pixels in enumerate(np.random.default_rng(0).integers(256, size=(5, 6, 7, 3))):
        Image.fromarray(pixels.astype("uint8")).save(tmp_path / "images" / f"{index}.png")

    checkpoint = tmp_path / "killed.npz"
    with started(tmp_path, "killed", "multi-worker", 1_000_000) as launcher:
        deadline = time.monotonic() + 600
        while not checkpoint.exists():
            assert launcher.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.01)
        launcher.send_signal(signal.SIGKILL)
        # The workers share the launcher's output, so it ends only when none of them is left.
        output, _ = launcher.communicate(timeout=60)
    assert len(re.findall(r"worker \d is process", output)) == 2
    with np.load(checkpoint) as stored:
        done = int(stored["epoch"])

    output = finish(tmp_path, "killed", "multi-worker", done + 2)
    assert f"resuming after epoch {done}" in output
    assert re.findall(r"epoch (\d+): 5 of 5 rows", output) == [str(done + 1), str(done + 2)]
    assert (tmp_path / "killed.png").exists()

    finish(tmp_path, "whole", "mirrored", done + 2)
    with np.load(checkpoint) as resumed, np.load(tmp_path / "whole.npz") as whole:
        assert resumed.files == whole.files
        for name in whole.files:
            np.testing.assert_allclose(resumed[name], whole[name], atol=1e-4, equal_nan=False)

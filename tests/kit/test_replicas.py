"""global_mean on two logical CPUs, and on two worker processes on loopback."""

import contextlib
import json
import os
import pickle
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.kit.backends import BACKEND

pytestmark = pytest.mark.skipif(BACKEND != "tensorflow", reason="tf.distribute")
SCENARIOS = Path(__file__).with_name("replica_scenarios.py")


def run_scenarios(folder, settings):
    """Runs one process for each dict of environment variables, and returns their results."""
    environment = {name: value for name, value in os.environ.items() if name != "TF_CONFIG"}
    environment |= {"NO_GCE_CHECK": "true", "no_grpc_proxy": "127.0.0.1"}
    paths = [folder / f"{index}.pickle" for index in range(len(settings))]
    with contextlib.ExitStack() as stack:
        processes = []
        for path, setting in zip(paths, settings, strict=True):
            process = subprocess.Popen([sys.executable, SCENARIOS, path], env=environment | setting)
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        for process in processes:
            assert process.wait(timeout=600) == 0
    return [pickle.loads(path.read_bytes()) for path in paths]


@pytest.fixture(scope="module")
def mirrored(tmp_path_factory):
    return run_scenarios(tmp_path_factory.mktemp("mirrored"), [{}])[0]


@pytest.fixture(scope="module")
def workers(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        cluster = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in (a, b)]}
    configs = [{"cluster": cluster, "task": {"type": "worker", "index": i}} for i in range(2)]
    settings = [{"TF_CONFIG": json.dumps(config)} for config in configs]
    return run_scenarios(tmp_path_factory.mktemp("workers"), settings)


@pytest.fixture(params=["mirrored", "worker 0", "worker 1"])
def found(request):
    if request.param == "mirrored":
        return request.getfixturevalue("mirrored")
    return request.getfixturevalue("workers")[int(request.param[-1])]


def distance(left, right):
    return np.max([np.abs(a - b).max() for a, b in zip(left, right, strict=True)])


def test_shares_sum_to_the_mean_and_its_gradient(found):
    assert len(found["shares"]) == 30
    for case, (rows, total) in found["shares"].items():
        mean = np.square(rows.astype("float64")).mean() if len(rows) else 0
        tolerance = 3e-3 if rows.dtype == "float16" else 1e-5
        np.testing.assert_allclose(total, [mean, 2 * mean], rtol=tolerance, err_msg=str(case))


@pytest.mark.parametrize("mode", ["eager", "traced"])
@pytest.mark.parametrize(("policy", "tolerance"), [("float32", 1e-5), ("mixed_float16", 1e-3)])
def test_weights_equal_one_devices_after_an_epoch(found, mode, policy, tolerance):
    before, expected = found["one device", policy]
    assert distance(before, expected) > 0.05
    assert distance(found[mode, policy][1], expected) < tolerance


@pytest.mark.parametrize("mode", ["eager", "traced"])
def test_unsynchronised_batch_normalization_is_refused_before_harm(found, mode):
    message, untouched = found[f"{mode} norm"]
    assert "not synchronized in 'culprit'" in message
    assert untouched


def test_convolutions_and_pooling_survive_an_empty_replica(found):
    for gradients in found["windows"]:
        np.testing.assert_allclose(gradients, found["one device windows"], atol=1e-5)


def test_masked_batch_normalization_is_refused(found):
    message, untouched = found["masked norm"]
    assert "gets a mask in 'culprit'" in message
    assert untouched


def test_batch_normalization_that_does_not_train_is_accepted(found):
    assert found["frozen norm"] == found["inference norm"] == (None, True)


def test_misplaced_calls_are_refused(found):
    assert "already reduced" in found["scalar"]
    assert "cross-replica context" in found["cross-replica"]


def test_fit_with_global_mean_equals_one_device(mirrored):
    weights, warned = mirrored["fit"]
    assert distance(weights, mirrored["one device fit"][0]) < 1e-5
    assert "drift" not in warned


def test_fit_with_a_stock_loss_drifts_and_says_so(mirrored):
    expected, warned_alone = mirrored["one device fit"]
    weights, warned = mirrored["stock fit"]
    assert not distance(weights, expected) < 1e-3
    assert "drift" in warned
    assert "drift" not in warned_alone


def test_fit_that_cannot_start_names_the_cause(mirrored, workers):
    assert "first batch that splits evenly" in mirrored["uneven fit"]
    for worker in workers:
        assert "do not work on MultiWorkerMirroredStrategy" in worker["uneven fit"]

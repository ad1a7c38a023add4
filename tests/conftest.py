"""With `--require-samples`, a run fails if there is a library model that none of its tests used."""

import gc

import pytest

from benchmarks.modelled import modelled_names
from dryfit.libraries.catalog import Catalog

# What each analysis of this process looked up, and what other processes have reported.
USED = []
# No installed release can run these. Each shares its model with a name that has samples.
WITHOUT_A_JUDGE = {
    *("cPickle.dump", "cPickle.load", "sys.maxint"),  # Python 2
    "typing.override",  # Python 3.12
    *("torchvision.transforms.RandomSizedCrop", "torchvision.transforms.Scale"),  # removed
    *("torch.Tensor.pin_memory", "torch.Tensor.xpu"),  # they need an accelerator
    "torch.distributed.recv_object_list",  # it needs a second process
}


def pytest_configure():
    """As in the command, frequent collection only costs time."""
    gc.set_threshold(100_000)


def pytest_addoption(parser):
    parser.addoption("--require-samples", action="store_true", help=__doc__)


@pytest.fixture(autouse=True)
def noting_models(request, monkeypatch):
    """Only tests that a real framework has judged count."""
    if request.module.__name__.endswith(("test_conformance", "test_programs")):
        start = Catalog.__init__

        def noting(catalog, cx):
            start(catalog, cx)
            USED.append(catalog.used)

        monkeypatch.setattr(Catalog, "__init__", noting)


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    USED.append(getattr(node, "workeroutput", {}).get("used", ()))


def pytest_sessionfinish(session):
    config, used = session.config, WITHOUT_A_JUDGE.union(*USED)
    if hasattr(config, "workeroutput"):
        config.workeroutput["used"] = sorted(used)
    elif config.getoption("--require-samples") and (unused := set(modelled_names()) - used):
        print("\nNo sample or program uses these models:", *sorted(unused))
        session.exitstatus = pytest.ExitCode.TESTS_FAILED

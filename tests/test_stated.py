"""`--call` and shape comments that cannot be used. tests/programs/torch_nn_stated.md has the rest."""

import pytest

from dryfit.analysis.check import check_paths
from dryfit.analysis.settings import Settings

MODEL = """from torch import nn

class Net(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.features = nn.Sequential(nn.Conv2d(3, width, 3), nn.Flatten())
        self.head = nn.Linear(144, 2)

    def forward(self, images):
        return self.head(self.features(images))
"""


def check(folder, text, *calls):
    (folder / "model.py").write_text(text)
    return check_paths([str(folder / "model.py")], Settings(calls=calls))


@pytest.mark.parametrize("axes", ["N 3 8 8", "N 3 H W", "*batch 3 8 8", "_ 3 H 8"])
def test_a_call_that_fits_is_quiet(axes, tmp_path):
    assert check(tmp_path, MODEL, f'Net(4)(tensor("{axes}"))').findings == ()


@pytest.mark.parametrize(
    ("call", "rule"),
    [
        ('Net(4)(tensor("N 3 9 9"))', "layer-input"),
        ('Net(4)(tensor("N 1 H W"))', "conv-channels"),
        ('Net(5)(tensor("N 3 H W"))', "layer-input"),
        ('Net(4)(tensor("N 3"))', "rank"),
    ],
)
def test_a_call_that_does_not_fit_is_an_error_in_the_file(call, rule, tmp_path):
    [finding] = check(tmp_path, MODEL, call).findings
    assert (finding.rule, finding.severity, finding.line) == (rule, "error", 10)


def test_a_call_checks_what_the_file_alone_leaves_open(tmp_path):
    alone = check(tmp_path, MODEL).files[0]
    called = check(tmp_path, MODEL, 'Net(4)(tensor("N 3 8 8"))').files[0]
    assert alone.checked < called.checked == called.operations


def test_a_call_of_an_undefined_name_is_explained(tmp_path):
    report = check(tmp_path, MODEL, 'Other()(tensor("N 3"))')
    assert any("does not define `Other`" in note for note in report.files[0].notes)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("print(x)  # dryfit: shape(2)", "not on an assignment"),
        ("x = f()  # dryfit: shape 2", "write it as"),
    ],
)
def test_a_comment_that_cannot_be_used_is_explained(line, reason, tmp_path):
    report = check(tmp_path, f"import torch\ntorch.ones(2)\n{line}\n")
    assert any(reason in note for note in report.files[0].notes)

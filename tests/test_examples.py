"""Each program of the demonstration gets the one finding that it is there to show."""

from pathlib import Path

from dryfit.analysis.check import check_paths
from dryfit.analysis.settings import Settings

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_five_faults():
    report = check_paths([str(EXAMPLES / "faults")], Settings())
    assert [(Path(f.path).stem, f.severity, f.rule) for f in report.findings] == [
        ("decoder_stride", "error", "transposed-conv-size"),
        ("last_batch", "error", "last-batch"),
        ("pinned_size", "error", "pinned-input-size"),
        ("pixel_function", "error", "rank"),
        ("restored_head", "error", "checkpoint-shape"),
    ]

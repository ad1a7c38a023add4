"""The sizes that a model is said to accept, against recorded real runs and against plain arithmetic."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.accepted_sizes import RECORD, compare, names
from dryfit.analysis.size_sets import SizeSet, find_sizes


@pytest.mark.parametrize("name", names())
def test_real_runs_agree(name):
    assert compare(name, json.loads(RECORD.read_text())[name])[1] == []


@st.composite
def size_sets(draw):
    period = draw(st.sampled_from([1, 2, 3, 8, 12, 32]))
    remainders = draw(st.sets(st.integers(0, period - 1), min_size=1, max_size=4))
    least = draw(st.integers(1, 300))
    most = draw(st.none() | st.integers(least + period, 1500))
    return SizeSet(least, most, period, tuple(sorted(remainders)))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(size_sets(), st.integers(0, 200), st.integers(1, 2000))
def test_a_periodic_set_is_found_from_any_member(truth, index, size):
    members = [size for size in range(1, 2100) if truth.has(size)]
    found = find_sizes(truth.has, members[index % len(members)], truth.period)
    assert [size for size in range(1, 2100) if found.has(size)] == members
    assert found.nearest(size) == (
        max([m for m in members if m <= size], default=members[0]),
        min([m for m in members if m >= size], default=members[-1]),
    )


@pytest.mark.parametrize(
    "test", [lambda size: size % 4 == 0 and size % 7, lambda size: size % 11 > 3]
)
def test_no_pattern_is_claimed_that_the_trials_contradict(test):
    assert find_sizes(lambda size: bool(test(size)), 32, 4) is None


@pytest.mark.parametrize(
    ("sizes", "text"),
    [
        (SizeSet(1, None), "any size"),
        (SizeSet(18, None), "at least 18"),
        (SizeSet(1, 512), "at most 512"),
        (SizeSet(32, 32), "exactly 32"),
        (SizeSet(32, 35), "32 to 35"),
        (SizeSet(16, None, 16, others=(1, 2)), "multiples of 16; also 1 or 2"),
        (SizeSet(48, 96, 16), "multiples of 16, at least 48, at most 96"),
        (SizeSet(188, None, 16, (12, 13, 14)), "188 to 190, plus any multiple of 16"),
    ],
)
def test_wording(sizes, text):
    assert sizes.text == text

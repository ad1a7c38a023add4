"""dryfit agrees with the real frameworks on every sample: current ones live, old ones as recorded."""

import pytest

from tests.conformance.judge import answers_path, disagreement, is_live, record
from tests.conformance.tables import read_table, table_names
from tests.oracle.environments import load_answers

TABLES = sorted(
    {(name, sample.environment) for name in table_names() for sample in read_table(name)}
)


@pytest.mark.parametrize(("table", "environment"), TABLES)
def test_table(table, environment):
    samples = [sample for sample in read_table(table) if sample.environment == environment]
    if is_live(environment):
        answers = record(table, environment, samples, again=True)
    else:
        answers = load_answers(answers_path(table, environment))
    unrecorded = [sample.text for sample in samples if sample.key not in answers]
    assert not unrecorded, f"run `python -m tests.conformance {table}`"
    verdicts = {sample.text: disagreement(sample, answers[sample.key]) for sample in samples}
    assert {text: verdict for text, verdict in verdicts.items() if verdict} == {}

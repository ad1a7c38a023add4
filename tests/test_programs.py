"""Every program under tests/programs gets the findings that its comments expect, and no others."""

import pytest

from tests.oracle.environments import load_answers
from tests.programs.pages import answers_path, page_names, problems, read_page

PROGRAMS = [program for page in page_names() for program in read_page(page)]


@pytest.mark.parametrize(
    "program", PROGRAMS, ids=lambda p: f"{p.page}: {p.title} [{p.environment}]"
)
def test_program(program, tmp_path):
    answer = load_answers(answers_path(program.page)).get(program.key)
    assert problems(program, tmp_path, answer) == []

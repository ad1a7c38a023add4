"""The page that lists the library models is up to date."""

from benchmarks.modelled import PAGE, page_text


def test_the_page_is_current():
    assert PAGE.read_text() == page_text(), "run `python -m benchmarks.modelled`"

import pytest

from docgen import DOCS, pages

PAGES = pages()


@pytest.mark.parametrize("path", PAGES, ids=lambda path: str(path.relative_to(DOCS)))
def test_a_generated_page_is_up_to_date(path):
    assert path.read_text() == PAGES[path], "run ./dev docs"

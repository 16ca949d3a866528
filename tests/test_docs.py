import re

import pytest

from tests.generated_docs import DOCS, PAGES


@pytest.mark.parametrize("name", PAGES)
def test_generated_page_is_current(name):
    assert (DOCS / name).read_text() == PAGES[name](), "run `make docs`"


def test_the_readme_lists_every_page_and_links_lead_somewhere():
    readme = DOCS.parent / "README.md"
    links = {
        page: {
            (page.parent / link).resolve()
            for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
        }
        for page in (readme, *DOCS.glob("*.md"))
    }

    assert set(DOCS.glob("*.md")) <= links[readme]
    assert [target for targets in links.values() for target in targets if not target.exists()] == []

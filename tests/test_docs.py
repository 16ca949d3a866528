import re

import pytest

from tests.generated_docs import PAGES, ROOT

DOCS = ROOT / "docs"


@pytest.mark.parametrize("name", PAGES)
def test_generated_page_is_current(name):
    assert (ROOT / name).read_text() == PAGES[name](), "run `make docs`"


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


def test_the_internals_show_install_as_it_is():
    source = (ROOT / "plugins/plugin_utils/_workflows/install.py").read_text()

    assert re.search(r"(?s)def install\(.*?\n\n\n", source)[0].strip() in (DOCS / "internals.md").read_text()

"""The docs against the code."""

import re

import pytest

from tests.support.reference import DOCS, GENERATED, regenerated

README = DOCS.parent / "README.md"
PAGES = sorted(DOCS.glob("*.md"))


@pytest.mark.parametrize(
    "page", [each for each in PAGES if GENERATED.search(each.read_text())], ids=str
)
def test_generated_tables_are_current(page):
    assert page.read_text() == regenerated(page), "run `make docs`"


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings}

    broken = []
    for page in (README, *PAGES):
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
    assert [page.name for page in PAGES if f"docs/{page.name}" not in README.read_text()] == []

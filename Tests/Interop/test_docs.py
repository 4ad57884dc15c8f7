"""The manual names only what exists."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_every_test_that_the_guarantees_name_exists():
    named = set(re.findall(r"`(test_\w+)`", (ROOT / "docs/operators/guarantees.md").read_text()))
    defined = {
        name for file in Path(__file__).parent.glob("*.py") for name in re.findall(r"def (\w+)", file.read_text())
    }
    assert named
    assert named - defined == set()


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    links = [(page, *link) for page in PAGES for link in re.findall(r"\]\(([^:)#]*)#?([^:)]*)\)", page.read_text())]
    broken = [
        f"{page.name}: {path}#{anchor}"
        for page, path, anchor in links
        if not (target := page.parent / path if path else page).exists() or anchor and anchor not in anchors(target)
    ]
    assert links
    assert broken == []

"""Every link within the manual and into it leads to a file, and to a heading if it names one."""

import re
import subprocess
import sys
from functools import cache
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt
from pymdownx.slugs import slugify

from tests.support.programs import ROOT, environment

MENTIONING = ("streams", "deploy", "schemas", "examples", ".github", "Dockerfile", "docker-compose.yml")
MENTION = re.compile(r"(?<![\w/])docs/[\w/.-]+\.md(?:#[\w-]+)?")


@cache
def tokens_of(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def anchors_of(page):
    """As GitHub makes them. mkdocs.yml has the site make the same ones."""
    tokens = tokens_of(page)
    headings = (tokens[number + 1] for number, token in enumerate(tokens) if token.type == "heading_open")
    return {slugify(case="lower")("".join(part.content for part in heading.children), "-") for heading in headings}


def links_of(page):
    parts = (part for token in tokens_of(page) for part in token.children or ())
    return [link for part in parts if (link := part.attrs.get("href") or part.attrs.get("src"))]


def broken(links, page):
    """Returns the relative links that lead nowhere from this page."""

    def resolves(url):
        target = page.parent / unquote(url.path) if url.path else page
        return target.exists() and (not url.fragment or unquote(url.fragment) in anchors_of(target))

    return [link for link in links if not (url := urlsplit(link)).scheme and not resolves(url)]


@pytest.mark.process
def test_the_site_builds_without_a_warning(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    env = environment({"NO_MKDOCS_2_WARNING": "1"})
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", ["README.md", "CHANGELOG.md"])
def test_the_links_of_a_page_outside_the_site(name):
    links = links_of(ROOT / name)
    assert links
    assert broken(links, ROOT / name) == []


def test_the_pages_that_the_source_the_alerts_and_the_chart_mention():
    paths = (path for name in MENTIONING for path in (ROOT / name, *(ROOT / name).rglob("*")))
    files = [path for path in paths if path.is_file() and path.suffix != ".pyc"]
    mentions = {file: MENTION.findall(file.read_text(errors="replace")) for file in files}
    assert mentions[ROOT / "deploy/prometheus/alerts.yml"]
    assert [(file, link) for file, links in mentions.items() for link in broken(links, ROOT / "README.md")] == []


def test_a_missing_file_or_heading_is_caught(tmp_path):
    (tmp_path / "other.md").write_text("# The `wait` command\n\n```sh\n# a comment\n```\n")
    (page := tmp_path / "page.md").write_text(
        "# Here\n\n[a](#here) [b](other.md#the-wait-command) [c](https://example.com/a.md)\n"
        "[d](#there) [e](other.md#a-comment) ![f](absent.png)\n"
    )
    assert broken(links_of(page), page) == ["#there", "other.md#a-comment", "absent.png"]

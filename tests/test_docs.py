"""The manual is true: its code runs, its links lead somewhere, and it names what is public."""

import inspect
import re
import shlex

import pytest

import qcformal as qc
from tests.manual import blocks, run_python
from tests.support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = sorted(path.stem for path in (ROOT / "qcformal/cli/commands").glob("[a-z]*.py"))


def having(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@having("python")
def test_python_blocks_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_python(page)


@having("console")
def test_console_blocks_show_the_real_output(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for block in blocks(page, "console"):
        for part in re.split(r"^\$ ", block, flags=re.M)[1:]:
            command, _, shown = part.partition("\n")
            program, *arguments = shlex.split(command, comments=True)
            assert program == "qcformal"
            done = cli(*arguments)
            assert (done.out + done.err).split() == shown.split()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"(?<!\\)\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text("utf-8")
    ):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_index_and_the_navigation_list_every_page():
    pages = [page.name for page in (ROOT / "docs").glob("*.md") if page.name != "index.md"]
    for listing in ("docs/index.md", "mkdocs.yml"):
        listed = re.findall(r"[\w-]+\.md", (ROOT / listing).read_text("utf-8"))
        assert [name for name in pages if name not in listed] == [], listing


def test_every_public_name_exists_and_has_a_docstring():
    namespaces = [part for name in qc.__all__ if inspect.ismodule(part := getattr(qc, name))]
    for module in (qc, *namespaces):
        assert [name for name in module.__all__ if not getattr(module, name).__doc__] == []


def test_the_manual_mentions_every_top_level_name():
    manual = " ".join(page.read_text("utf-8") for page in PAGES)
    assert [name for name in qc.__all__ if not re.search(rf"\b{name}\b", manual)] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(cli, command):
    done = cli(command, "--help")
    assert done.status == 0
    assert "Example" in done.out


def test_version(cli):
    assert cli("--version") == (0, f"qcformal {qc.__version__}\n", "")

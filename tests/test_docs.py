import doctest
import inspect
import re

import numpy as np
import pytest

import oarlock
import op_families
import op_stubs
import op_table
from support import ROOT, python

PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("plugins*/**/README.md")),
]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.stem)
def test_examples_run(page):
    done = python("-c", "\n".join(examples(page)), cwd=ROOT)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_op_table_is_current():
    assert op_table.PAGE.read_text(encoding="utf-8") == op_table.render(), "run `make docs`"


def test_the_index_of_op_families_is_current():
    assert op_families.INDEX.read_text(encoding="utf-8") == op_families.render(), "run `make docs`"


def test_the_stubs_are_current():
    assert op_stubs.STUB.read_text(encoding="utf-8") == op_stubs.render(), "run `make docs`"


DOCUMENTED = [name for name in dir(oarlock) if ">>>" in (getattr(oarlock, name).__doc__ or "")]


@pytest.mark.parametrize("name", DOCUMENTED)
def test_docstring_examples_run(name, monkeypatch, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    test = doctest.DocTestParser().get_doctest(
        getattr(oarlock, name).__doc__, {"oarlock": oarlock, "np": np}, name, None, 0
    )
    results = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert results.attempted and not results.failed


def test_what_users_call_has_an_example():
    page = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    rows = page[page.index("## For users") : page.index("## For op authors")]
    names = {name for cell in re.findall(r"^\| (`.*?`) \|", rows, re.MULTILINE) for name in re.findall(r"\w+", cell)}
    assert {name for name in names if inspect.isfunction(getattr(oarlock, name))} - {*DOCUMENTED} == set()

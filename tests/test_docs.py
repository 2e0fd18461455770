"""Run every example in the manual and in the docstrings."""

import doctest
import importlib.util
import os
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

import fasthc

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
MODULES = [
    module.name
    for module in pkgutil.walk_packages(fasthc.__path__, "fasthc.")
    if not re.search(r"kernels|__main__", module.name)
    and ">>>" in Path(importlib.util.find_spec(module.name).origin).read_text(encoding="utf-8")
]


def examples(page):
    return re.findall(r"^```(python|bash)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.stem)
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(Path(fasthc.__file__).parent.parent))
    names = {"__name__": "example"}
    for language, code in examples(page):
        if language == "bash":
            run = subprocess.run(["bash", "-ec", code], capture_output=True, text=True, timeout=300)
            assert run.returncode == 0, f"{code}\n{run.stderr}"
        elif "import numba" in code or "from numba" in code:
            if importlib.util.find_spec("numba"):
                exec(code, names)
        elif code.startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(code, names, page.name, None, 0)
            assert not doctest.DocTestRunner().run(test, clear_globs=False).failed
            names = test.globs
        else:
            exec(code, names)


@pytest.mark.parametrize("name", MODULES)
def test_docstrings(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = doctest.testmod(importlib.import_module(name), optionflags=doctest.NORMALIZE_WHITESPACE)
    assert result.attempted and not result.failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_api_page_lists_every_public_name():
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    modules = [fasthc, *(getattr(fasthc, name) for name in {*dir(fasthc)} - {*fasthc.__all__})]
    names = [name for module in modules for name in getattr(module, "__all__", ())]
    assert len(names) > 40
    assert [name for name in names if not re.search(rf"\| `{name}\b", page)] == []

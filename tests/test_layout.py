"""Imports point the way that the table in docs/contributing.md says."""

import ast
import graphlib
import re
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import fasthc

ROOT, PACKAGE = Path(__file__).parent.parent, Path(fasthc.__file__).parent
SOURCES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path
    for pattern in ("*.py", "*/*.py", "*/*/*.py")  # "**" would not follow the link to kernels/.
    for path in PACKAGE.glob(pattern)
}
MODULES = {name.removesuffix(".__init__"): name for name in SOURCES}


def imports_of(module):
    """Yield the modules of fasthc that one imports, inside its functions too."""
    package = MODULES[module].rpartition(".")[0]
    for node in ast.walk(ast.parse(SOURCES[MODULES[module]].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in MODULES)
        elif isinstance(node, ast.ImportFrom):
            home = resolve_name("." * node.level + (node.module or ""), package)
            named = {f"{home}.{alias.name}" for alias in node.names}
            yield from {name if name in MODULES else home for name in named} & MODULES.keys()


GRAPH = {module: set(imports_of(module)) for module in MODULES}


def test_each_part_imports_only_from_its_own_line_and_those_below():
    page = (ROOT / "docs/contributing.md").read_text(encoding="utf-8")
    cells = re.findall(r"^\| (`.*?) \|", page.split("## Layout")[1].split("\n## ")[0], re.MULTILINE)
    line = {part: i for i, cell in enumerate(cells) for part in re.findall(r"(\w+)(?:\.py)?`", cell)}
    part = {module: module.split(".")[1] for module in MODULES.keys() - {"fasthc", "fasthc.__main__"}}
    assert set(part.values()) == set(line)
    pairs = [(module, other) for module in part for other in GRAPH[module] & part.keys()]
    assert len(pairs) > len(part)
    assert [(module, other) for module, other in pairs if line[part[other]] < line[part[module]]] == []


def test_no_module_imports_itself_through_others():
    assert set(graphlib.TopologicalSorter(GRAPH).static_order()) == set(MODULES)


def test_a_short_script_imports_only_what_it_uses():
    script = "import sys, fasthc; fasthc.detect([0.1, 0.7]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    loaded = set(done.stdout.split())
    assert "fasthc.laws.null" in loaded
    assert not loaded & {"pandas", "scipy.special", "sklearn", "mpi4py", "tqdm", "fasthc.simulation"}

"""The choice between the two compilations, and their agreement."""

import importlib.util
import shutil
from pathlib import Path

import pytest
from launch import run

import fasthc.kernels

KERNELS = Path(fasthc.kernels.__file__).resolve().parent
needs_cython = pytest.mark.skipif(not any(KERNELS.glob("compiler/_portable.*")), reason="not built")
needs_numba = pytest.mark.skipif(not importlib.util.find_spec("numba"), reason="Numba is absent")

NAME = "from fasthc.kernels.compiler import backend_name; print(backend_name())"
FREE = {"FASTHC_BACKEND": ""}
RESULTS = """
import sys, numpy as np, fasthc
from fasthc._checks import METHODS
from fasthc.kernels.compiler import backend
if sys.argv[1:]:
    np.show_config = lambda mode: {}  # As on a processor without AVX2.
rng = np.random.default_rng(0)
results = []
for shape in (50, 3000, (40, 30)):
    z = 1.2 * rng.standard_normal(shape)
    u = rng.random(shape)
    for kind, x, df in (("p", u, None), ("z", z, None), ("t", z, 7), ("chi2", z * z, 1.5)):
        results += [fasthc.statistic(x, METHODS, kind=kind, df=df), fasthc.pvalues(x, kind=kind, df=df)]
for model in (
    fasthc.NormalMixture(10**4),
    fasthc.NormalMixture.from_phase(10**12, 0.6, 0.3),
    fasthc.NormalMixture(100, 0.1, 1.0, 1.5),
    fasthc.ChiSquareMixture(10**6, 5, 1e-3, 9.0),
):
    results.append(fasthc.simulate(model, METHODS, replicates=20, rng=1))
results.append(fasthc.null_distribution(10**6, "berk_jones").logsf([3.0, 30.0]))
print(backend._backend()[1].__name__, *(np.asarray(each).tobytes().hex() for each in results))
"""


@needs_cython
def test_every_build_gives_the_same_bits():
    builds = [("cython", "portable"), ("cython",)] + [("numba",)] * bool(
        importlib.util.find_spec("numba")
    )
    runs = [run("-c", RESULTS, *rest, env={"FASTHC_BACKEND": name}) for name, *rest in builds]
    first, *others = (each.stdout.split() for each in runs)
    assert first[0].endswith("_portable"), runs[0].stderr
    for other in others:
        assert [i for i in range(1, len(first)) if other[i] != first[i]] == [], other[0]


@needs_numba
def test_numba_is_the_default():
    assert run("-c", NAME, env=FREE).stdout == "numba\n"


@needs_cython
@pytest.mark.parametrize("fault", ["OSError('no LLVM')", "ModuleNotFoundError('none', name='numba')"])
def test_cython_takes_over(tmp_path, fault):
    (tmp_path / "numba.py").write_text(f"raise {fault}")
    script = f"import fasthc; print(fasthc.statistic([0.5, 0.5, 0.5, 0.5])); {NAME}"
    result = run("-c", script, env=FREE, cwd=tmp_path)
    assert result.stdout == "0.0\ncython\n"
    assert ("Numba is broken (no LLVM)" in result.stderr) == fault.startswith("OSError")
    assert run("-c", NAME, env={"FASTHC_BACKEND": "numba"}, cwd=tmp_path).returncode


def test_an_unknown_back_end_is_named():
    assert "FASTHC_BACKEND = 'gpu' is not" in run("-c", NAME, env={"FASTHC_BACKEND": "gpu"}).stderr


@pytest.fixture
def copy(tmp_path):
    """A copy of the package to edit, and a call that depends on kernels/packed.py."""
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(fasthc.__file__).parent, tmp_path / "fasthc", ignore=ignored)
    (tmp_path / "fasthc/kernels/probe.py").write_text(
        "from .compiler import kernel\nfrom .packed import unpack_p\n"
        "@kernel\ndef probe(p: float) -> float:\n    return unpack_p(p)\n"
    )
    return tmp_path


def edit(copy):
    path = copy / "fasthc/kernels/packed.py"
    path.write_text(
        path.read_text("utf-8").replace("if p > 1.0 else p\n", "if p > 1.0 else -p\n"), "utf-8"
    )


@needs_numba
def test_numbas_cache_notices_an_edit_to_a_callee(copy):
    script = "from fasthc.kernels.probe import probe; print(probe(0.25))"
    options = {"env": {"FASTHC_BACKEND": "numba", "NUMBA_CACHE_DIR": str(copy / "cache")}, "cwd": copy}
    assert run("-c", script, **options).stdout == "0.25\n"
    assert any((copy / "cache").rglob("*.nbc"))
    edit(copy)
    assert run("-c", script, **options).stdout == "-0.25\n"


@needs_cython
def test_a_stale_extension_is_refused(copy):
    edit(copy)
    script = "import fasthc; fasthc.statistic([0.1, 0.2])"
    result = run("-c", script, env={"FASTHC_BACKEND": "cython"}, cwd=copy)
    assert "older than its kernels; reinstall" in result.stderr


@needs_numba
def test_a_warm_start_loads_the_kernel_without_the_compiler():
    script = (
        "import sys, fasthc; print(fasthc.statistic([0.5] * 4), 'numba.np.arraymath' in sys.modules)"
    )
    runs = [run("-c", script, env={"FASTHC_BACKEND": "numba"}) for _ in range(2)]
    assert runs[1].stdout == "0.0 False\n"

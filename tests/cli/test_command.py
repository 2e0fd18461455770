import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fasthc
from fasthc.cli import main
from fasthc.cli.report import Report
from fasthc.kernels.compiler import backend_name


def test_info_names_the_back_end(capsys):
    assert main(["info", "--json"]) == 0
    fields = json.loads(capsys.readouterr().out)
    assert (fields["backend"], fields["numpy"]) == (backend_name(), np.__version__)
    assert main(["info"]) == 0
    assert ["backend", backend_name()] in map(str.split, capsys.readouterr().out.splitlines())


@pytest.mark.parametrize("argv", [[], ["nothing"], ["info", "--colour"]])
def test_a_usage_error_is_one_line(capsys, argv):
    assert main(argv) == 2
    out, err = capsys.readouterr()
    assert out == "" and err.startswith("fasthc: error: ") and err.count("\n") == 1


def test_runs_as_a_module():
    root = Path(fasthc.__file__).parents[1]
    done = subprocess.run(
        [sys.executable, "-m", "fasthc", "--version"], cwd=root, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (0, f"fasthc {fasthc.__version__}\n")


def test_text_cannot_steer_the_terminal():
    assert Report({}, {"set": "é\x1b[2J\n"}).text() == r"set  é\x1b[2J\n"


def test_json_is_strict():
    text = Report({"a": np.array([1.5, np.nan, np.inf]), "b": np.int64(3)}, {}).json()
    assert json.loads(text) == {"a": [1.5, None, "Infinity"], "b": 3}

"""``python -m docs.reproduce [TOPIC ...] [--data FOLDER]`` redraws the manual's figures and tables."""

import argparse
import importlib
import pkgutil
from pathlib import Path

topics = [m.name for m in pkgutil.iter_modules([str(Path(__file__).parent)]) if m.name[0] != "_"]
parser = argparse.ArgumentParser(prog="python -m docs.reproduce")
parser.add_argument("topics", nargs="*", help=f"any of {', '.join(topics)}; by default all")
parser.add_argument("--data", type=Path, help="the folder of public data sets; see docs/results.md")
arguments = parser.parse_args()
for topic in arguments.topics or topics:
    print(topic, flush=True)
    importlib.import_module(f"{__package__}.{topic}").main(arguments.data)

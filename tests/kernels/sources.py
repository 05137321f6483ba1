"""Copies of the package, to edit and to build."""

import shutil

from tests.conftest import ROOT

COUNT = (
    "import numpy as np; from crftag.kernels.text import scan; "
    "data = np.zeros(256, np.uint8); data[:64] = 10; "
    "assert scan.count_lines(data, 64) == scan.count_below(data, 64, 32) == 64"
)
"""A line of Python that calls two small kernels."""


def copy_with_warm_up(folder, task=COUNT):
    """Copy the package, without its models, into a folder. Its warm-up is only a line of Python, so as to be quick."""
    shutil.copytree(ROOT / "crftag", folder / "crftag", ignore=shutil.ignore_patterns("*.crf", "*.pieces", "*.pyc"))
    path = folder / "crftag" / "cli" / "warm_up.py"
    main = 'if __name__ == "__main__":'
    tasks = f"EVERYDAY = [lambda: exec({task!r})]\nOTHERS = []\n"
    path.write_text(path.read_text("utf-8").replace(main, tasks + main), "utf-8")
    return folder

"""What an install gets besides the modules."""

import os
import shutil
import subprocess
import sys
from zipfile import ZipFile

import pytest

from crftag.kernels.jit import toolchain
from tests.conftest import ROOT, needs_fast_path
from tests.kernels.sources import COUNT, copy_with_warm_up

pytest.importorskip("hatchling")


def build(source, folder, kind="wheel", on_demand="0"):
    """Call the build backend as pip does."""
    program = f"import sys; sys.path.insert(0, 'scripts'); import build_hook; build_hook.build_{kind}(sys.argv[1])"
    env = os.environ | {"CRFTAG_COMPILE_ON_DEMAND": on_demand}
    subprocess.run([sys.executable, "-c", program, folder], cwd=source, env=env, check=True)
    (path,) = folder.glob("*.whl")
    return path


def project(folder, task=COUNT):
    copy_with_warm_up(folder, task)
    (folder / "scripts").mkdir()
    for name in ("pyproject.toml", "README.md", "scripts/build_hook.py"):
        shutil.copy(ROOT / name, folder / name)
    return folder


def test_the_wheel_has_the_data_files_and_the_models_credits(tmp_path):
    with ZipFile(build(ROOT, tmp_path, on_demand="1")) as wheel:
        names = set(wheel.namelist())
        assert b"CC BY-SA 4.0" in wheel.read("crftag/models/english.credits.md")
    assert {"crftag/models/english.crf", "crftag/features/sets/ner.template", "crftag/py.typed"} <= names


@needs_fast_path
def test_an_install_compiles_nothing_until_it_is_edited(tmp_path):
    wheel = build(project(tmp_path / "source"), tmp_path)
    assert "-py3-none-" in wheel.name and not wheel.name.endswith("-any.whl")
    site = tmp_path / "site"
    shutil.unpack_archive(wheel, site, "zip")
    assert len(list(site.rglob("count_lines*.o"))) == len(toolchain.LEVELS)

    def compiles():
        env = os.environ | {"CRFTAG_CACHE_DIR": str(tmp_path / "cache")}
        subprocess.run([sys.executable, "-c", COUNT], cwd=site, env=env, check=True)
        return (tmp_path / "cache").exists()

    assert not compiles()
    with open(site / "crftag" / "kernels" / "simd.py", "ab") as file:
        file.write(b"# Edited.")
    assert compiles()


@pytest.mark.parametrize(("kind", "task"), [("wheel", "1 / 0"), ("editable", COUNT)], ids=["failed", "editable"])
def test_a_failed_or_editable_build_gives_a_wheel_without_kernels(tmp_path, kind, task):
    path = build(project(tmp_path / "source", task), tmp_path, kind)
    assert path.name.endswith("-py3-none-any.whl")
    with ZipFile(path) as wheel:
        assert [name for name in wheel.namelist() if "/objects/" in name] == []

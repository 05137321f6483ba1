"""Hatchling's build backend, and a hook that puts compiled kernels into a wheel. docs/kernels.md describes it."""

import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from hatchling import build
from hatchling.build import *  # noqa: F403
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The newest Numba among CHECKED_NUMBAS, on the Pythons that it supports. With a later Python the wheel has no kernels.
_TO_COMPILE = ["numba>=0.62,<0.69; python_version < '3.16'", "click>=8.2"]

_SHIPPED = "crftag/kernels/jit/objects"
_MOST_SECONDS = 900  # So that a build that hangs still ends in an install.


def _is_wanted():
    return os.environ.get("CRFTAG_COMPILE_ON_DEMAND", "") in ("", "0")


def get_requires_for_build_wheel(config_settings=None):
    """Named here and not in pyproject.toml, where an editable install would have to fetch them too."""
    required = build.get_requires_for_build_wheel(config_settings)
    return required + _TO_COMPILE if _is_wanted() else required


class CompileKernels(BuildHookInterface):
    _objects = None

    def initialize(self, version, build_data):
        if version == "editable" or not _is_wanted():  # The first edit would make an editable install's code stale.
            return
        self._objects = tempfile.TemporaryDirectory(prefix="crftag-", ignore_cleanup_errors=True)
        env = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_", "CRFTAG_"))}
        env["CRFTAG_CACHE_DIR"] = self._objects.name
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [self.root, env.get("PYTHONPATH")]))
        command = [sys.executable, "-m", "crftag", "compile", "--everyday", "--quiet"]
        try:
            subprocess.run(command, cwd=self.root, env=env, check=True, timeout=_MOST_SECONDS)
        except (OSError, subprocess.SubprocessError) as error:
            self.app.display_warning(f"The wheel has no compiled kernels, so the first run will compile them: {error}")
            return
        for path in Path(self._objects.name).iterdir():
            if path.suffix in (".o", ".begun"):
                build_data["force_include"][str(path)] = f"{_SHIPPED}/{path.name}"
        build_data["pure_python"] = False
        # The code is for one platform, but for any Python.
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")

    def finalize(self, version, build_data, artifact_path):
        if self._objects:
            self._objects.cleanup()

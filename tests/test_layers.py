"""Imports run one way, and each third-party package stays in its corner."""

import ast
import graphlib
import sys

from tests.conftest import ROOT

MODULES = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in (ROOT / "crftag").rglob("*.py")}


def imports(module):
    for node in ast.walk(ast.parse(MODULES[module].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (name if (name := f"{node.module}.{a.name}") in MODULES else node.module for a in node.names)


def importers(package):
    """The modules outside a package that import it."""
    outside = (module for module in MODULES if not f"{module}.".startswith(f"{package}."))
    return {module for module in outside if any(f"{name}.".startswith(f"{package}.") for name in imports(module))}


def test_no_cycle_among_modules_or_subpackages():
    def top(name):
        return name.split(".")[1]

    graph = {module: set(imports(module)) & set(MODULES) - {"crftag.kernels.compiler"} for module in MODULES}
    assert set(graphlib.TopologicalSorter(graph).static_order()) == set(MODULES)
    packages = graphlib.TopologicalSorter()
    for module, imported in graph.items():
        packages.add(top(module), *{top(name) for name in imported} - {top(module)})
    order = list(packages.static_order())
    assert order.index("kernels") < order.index("model") < order.index("trainers") < order.index("cli")


def test_packages_stay_in_their_corners():
    assert importers("numba") == {"crftag.kernels.compiler", "crftag.kernels.lowering"}
    assert all(module.startswith("crftag.cli.") for module in importers("click") | importers("tqdm"))
    assert importers("sklearn") == {"crftag.sklearn"}
    assert importers("distributed") == {"crftag.distributed"}
    assert importers("crftag.markov") == {"crftag.cli.network"}
    assert importers("crftag.cli") == {"crftag.__main__"}
    outside = {name.split(".")[0] for module in MODULES for name in imports(module)} - sys.stdlib_module_names
    assert outside == {"crftag", "numpy", "numba", "llvmlite", "click", "tqdm", "sklearn", "distributed"}


def test_kernels_import_only_kernels():
    """Otherwise the object code's key would miss a change to something that a kernel uses."""
    for module in MODULES:
        if module.startswith("crftag.kernels.") and module != "crftag.kernels.objects":
            assert all(name.startswith("crftag.kernels") for name in imports(module) if name.startswith("crftag"))

"""Imports run one way, and each third-party package stays in its corner."""

import ast
import graphlib
import re
import sys

from tests.conftest import ROOT

LAYERS = [
    "base",
    "parallel",
    "kernels",
    "containers",
    "optimise",
    "java",
    "formats",
    "vectors",
    "features",
    "context",
    "markov",
    "reading",
    "crf",
    "store",
    "prediction",
    "ner",
    "annotations",
    "evaluation",
    "explain",
    "training",
    "simpletagger",
    "standins",
    "tagger",
    "pycrfsuite",
    "sklearn",
    "__init__",
    "cli",
    "__main__",
]
"""Lowest first. A module imports only from its own layer and those before it."""

MODULES = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in (ROOT / "crftag").rglob("*.py")}


def imports(module, for_types=True):
    tree = ast.parse(MODULES[module].read_text("utf-8"))
    if not for_types:
        tree.body = [node for node in tree.body if not ast.unparse(node).startswith("if TYPE_CHECKING")]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (name if (name := f"{node.module}.{a.name}") in MODULES else node.module for a in node.names)


def importers(package):
    """The modules outside a package that import it."""
    outside = (module for module in MODULES if not f"{module}.".startswith(f"{package}."))
    return {module for module in outside if any(f"{name}.".startswith(f"{package}.") for name in imports(module))}


def layer(module):
    return LAYERS.index(module.split(".")[1])


def test_every_folder_and_loose_module_is_a_layer():
    assert {module.split(".")[1] for module in MODULES} == set(LAYERS)


def test_imports_run_downwards():
    pairs = [(module, name) for module in MODULES for name in imports(module) if name.startswith("crftag.")]
    assert [(module, name) for module, name in pairs if layer(name) > layer(module)] == []


def test_no_cycle_among_modules():
    graph = {module: set(imports(module, for_types=False)) & set(MODULES) for module in MODULES}
    assert set(graphlib.TopologicalSorter(graph).static_order()) == set(MODULES)


def test_only_the_command_line_spells_flags():
    """Library messages name arguments, which `cli.console.as_flags` respells. A whole command may be quoted."""
    library = [module for module in MODULES if layer(module) < LAYERS.index("simpletagger")]
    library.remove("crftag.training.options")  # It holds the text of --help.
    for module in library:
        nodes = ast.walk(ast.parse(MODULES[module].read_text("utf-8")))
        texts = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
        flags = [text for text in texts if re.search(r"(^| )--[a-z]", text) and "crftag " not in text]
        assert flags == [], module


def test_packages_stay_in_their_corners():
    assert importers("numba") == {f"crftag.kernels.jit.{name}" for name in ("compiler", "lowering", "plain")}
    assert all(module.startswith("crftag.cli.") for module in importers("click") | importers("tqdm"))
    assert importers("sklearn") == {"crftag.sklearn"}
    assert importers("distributed") == {"crftag.parallel.dask_workers"}
    assert importers("crftag.markov") == {"crftag.cli.network"}
    assert importers("crftag.cli") == {"crftag.__main__"}
    outside = {name.split(".")[0] for module in MODULES for name in imports(module)} - sys.stdlib_module_names
    assert outside == {"crftag", "numpy", "numba", "llvmlite", "click", "tqdm", "sklearn", "distributed"}


def test_kernels_import_only_kernels():
    """Otherwise the object code's key would miss a change to something that a kernel uses."""
    for module in MODULES:
        if module.startswith("crftag.kernels.") and module not in (
            "crftag.kernels.jit.cache",
            "crftag.kernels.jit.ahead",
        ):
            assert all(name.startswith("crftag.kernels") for name in imports(module) if name.startswith("crftag"))

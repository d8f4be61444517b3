"""The layout that docs/architecture.md describes."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import tracklace

ROOT = Path(tracklace.__file__).parent
LAYERS = [
    "tracking evaluation rendering interchange training",
    "analysis",
    "matchers",
    "recovery",
    "solver",
    "refinement",
    "vision formats",
    "appearance camera detections",
    "models geometry kernels",
]
DATA_TYPES_MAY_USE = {"geometry", "kernels"}


def module_name(file):
    return ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


FILES = {module_name(file): file for file in ROOT.rglob("*.py") if file != ROOT / "__init__.py"}


def imports(file):
    """The library's modules that a file imports, inside functions too."""
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and (node.module or "").split(".")[0] == "tracklace":
            for alias in node.names:
                whole = f"{node.module}.{alias.name}".removeprefix("tracklace.")
                yield whole if whole in FILES else whole.rpartition(".")[0]


IMPORTS = {name: set(imports(file)) & set(FILES) for name, file in FILES.items()}


def depth(module):
    package = module.split(".")[0]
    return next((k for k, layer in enumerate(LAYERS) if package in layer.split()), len(LAYERS))


def test_no_module_imports_itself_at_any_remove():
    assert len(list(TopologicalSorter(IMPORTS).static_order())) == len(FILES)


def test_imports_run_downward():
    upward = [
        (module, imported)
        for module, all_imported in IMPORTS.items()
        for imported in all_imported
        if depth(imported) < depth(module) and imported.split(".")[0] not in DATA_TYPES_MAY_USE
    ]
    assert upward == []


def test_a_packages_init_only_names_what_it_offers():
    for file in ROOT.glob("*/**/__init__.py"):
        kinds = {type(node) for node in ast.parse(file.read_text("utf-8")).body}
        assert kinds <= {ast.Expr, ast.ImportFrom, ast.Assign}, file

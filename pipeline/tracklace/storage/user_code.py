"""The user's own code, named as `module:function`, and the files on which its results depend.

Only `load` imports that code, and nothing here a numerical library, so that settings are checked quickly.
"""

import ast
import importlib.util
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from typing import Any, Self

from tracklace.errors import InputError

_FUNCTION = re.compile(r"(?:(.*)[/\\])?([\w.-]+?)(?:\.py)?:([^\W\d][\w.]*)")
_MODEL_FILE = re.compile(
    r".{1,200}\.(pt|pth|ckpt|safetensors|onnx|engine|tflite|pb|h5|keras|weights|cfg|ya?ml)"
)

# What each module was loaded from, for workers, which outlive edits and serve one project after another.
_loaded_from: dict[str, object] = {}


@dataclass(frozen=True)
class FunctionName:
    """`[folder/]module[.py]:function`. Without a folder, the module is on Python's path."""

    folder: Path | None
    module: str
    function: str

    @classmethod
    def parse(cls, name: str) -> Self | None:
        """The parts of such a name, or None. A module in the working directory gets that as its folder."""
        if not (parts := _FUNCTION.fullmatch(name)):
            return None
        local = cls(Path(parts[1] or "").resolve(), parts[2], parts[3])
        return local if parts[1] or _module_file(Path(), local.module) else replace(local, folder=None)

    def __str__(self) -> str:
        return f"{(self.folder or Path()) / self.module}:{self.function}"

    def root(self) -> Path:
        """The folder from which the module is imported. Raises `InputError` if there is no such module."""
        roots = [self.folder] if self.folder else []
        if not roots and (spec := importlib.util.find_spec(self.module.partition(".")[0] or "-")):
            roots = [Path(place).parent for place in spec.submodule_search_locations or [spec.origin or ""]]
        for root in roots:
            if _module_file(root, self.module):
                return root
        raise InputError(f"{self}: there is no module {self.module}; check the name, or install it")

    def source_files(self) -> dict[str, Path]:
        """The module and those beside it that it imports at any depth; libraries are left out."""
        root, modules, files = self.root(), list(_with_parents(self.module)), {}
        is_installed = root.name.endswith("-packages") or root == Path(sysconfig.get_path("stdlib"))
        for module in modules:
            is_library = is_installed and module.partition(".")[0] != modules[0]
            if module not in files and not is_library and (file := _module_file(root, module)):
                files[module] = file
                modules += _imports(file, module)
        return files

    def load(self) -> Any:
        """Import the function or object, afresh if its files have changed. Raises `InputError`."""
        folder, sources, states = str(self.root()), self.source_files(), file_states(self.files())
        for module in sources:
            if _loaded_from.setdefault(module, states) != states:
                sys.modules.pop(module, None)
                _loaded_from[module] = states
        if self.folder is not None and sys.path[0] != folder:
            sys.path.insert(0, folder)  # and left there, since the function may import when it is called
        importlib.invalidate_caches()
        found: Any = importlib.import_module(self.module)
        for attribute in self.function.split("."):
            found = getattr(found, attribute, None)
        if found is None:
            raise InputError(f"{self}: the module has nothing called {self.function}; check the name")
        return found

    def files(self) -> list[Path]:
        """The source files, and the model files that they name in a string, as in `YOLO("best.pt")`."""
        sources = list(self.source_files().values())
        named = [
            folder / node.value
            for file in sources
            for node in ast.walk(_parsed(file))
            if isinstance(node, ast.Constant)
            and isinstance(node.value, str)
            and _MODEL_FILE.fullmatch(node.value)
            for folder in (self.root(), file.parent)
        ]
        return sources + list(dict.fromkeys(filter(Path.is_file, named)))


def file_states(paths: Iterable[Path]) -> tuple[tuple[Path, int, int], ...]:
    """A value that changes whenever one of these files, or a file in one of these folders, does."""
    files = [file for path in paths if path.exists() for file in (path, *sorted(path.glob("*")))]
    return tuple((file, file.stat().st_size, file.stat().st_mtime_ns) for file in files)


def _module_file(root: Path, module: str) -> Path | None:
    stem = root.joinpath(*module.split("."))
    return next(filter(Path.is_file, (stem / "__init__.py", stem.parent / f"{stem.name}.py")), None)


def _with_parents(module: str) -> Iterator[str]:
    return accumulate(module.split("."), "{}.{}".format)


def _imports(file: Path, module: str) -> Iterator[str]:
    """Every name that the file's import statements may load as a module."""
    package = module.split(".") if file.name == "__init__.py" else module.split(".")[:-1]
    for node in ast.walk(_parsed(file)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            origin = []
            if isinstance(node, ast.ImportFrom):
                origin = package[: len(package) + 1 - node.level] if node.level else []
                origin += filter(None, [node.module])
            for alias in node.names:
                yield from _with_parents(".".join([*origin, alias.name]))


def _parsed(file: Path) -> ast.AST:
    try:
        return ast.parse(file.read_bytes())
    except SyntaxError as error:
        raise InputError(f"{file}, line {error.lineno}: {error.msg}; correct it") from None

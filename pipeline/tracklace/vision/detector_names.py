"""What `detect.detector` may name, and the files on which that detector's boxes depend."""

from pathlib import Path

from tracklace.errors import InputError
from tracklace.storage.user_code import FunctionName


def is_onnx(name: str) -> bool:
    """Whether the detector is an ONNX file."""
    return name.lower().endswith(".onnx")


def is_function(name: str | None) -> bool:
    """Whether the detector is the user's own code, which may count on one thread and on frames in order."""
    return bool(name and FunctionName.parse(name))


def located(name: str) -> str:
    """The name as a worker elsewhere needs it. Raises `InputError` for a missing module or file."""
    if function := FunctionName.parse(name):
        function.root()
        return str(function)
    if is_onnx(name) and not Path(name).is_file():
        raise InputError(f"{name}: no such file on this machine; check --detector")
    return name


def detector_files(name: str) -> list[Path]:
    """The local files and folders that decide what the detector finds; none for a built-in or Hub one."""
    if function := FunctionName.parse(name):
        return function.files()
    path = Path(name)
    if is_onnx(name):  # a large model keeps its weights in a second file
        return [path, *filter(Path.is_file, (Path(f"{name}{suffix}") for suffix in (".data", "_data")))]
    return [path] if path.is_absolute() else []

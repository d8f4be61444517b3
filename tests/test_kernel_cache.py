import os
import subprocess
import sys

KERNEL = """
from tracklace.arrays import kernel
from package.helper import step

@kernel
def answer():
    return step(1)
"""
HELPER = """
from tracklace.arrays import inlined
from package.constants import STEP

@inlined
def step(value):
    return value + STEP
"""


def test_kernels_compile_once_in_a_read_only_install_and_again_when_an_import_changes(tmp_path):
    (package := tmp_path / "package").mkdir()
    (package / "__pycache__").touch()  # a file in the folder's place stops even root from writing there
    for name, text in {"main": KERNEL, "helper": HELPER, "constants": "STEP = 1"}.items():
        (package / f"{name}.py").write_text(text)

    def run():
        environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "home"), "NUMBA_CACHE_DIR": ""}
        words = [sys.executable, "-c", "from package.main import answer; print(answer())"]
        done = subprocess.run(
            words, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True
        )
        return int(done.stdout), done.stderr.count("Compiling")

    assert [run(), run()] == [(2, 1), (2, 0)]
    (package / "constants.py").write_text("STEP = 5")
    assert run() == (6, 1)

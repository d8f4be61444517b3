import os
import subprocess
import sys

KERNEL = """
from tracklace.kernels.compiler import kernel
from package.helper import step

@kernel
def answer():
    return step(1)
"""
HELPER = """
from tracklace.kernels.compiler import inlined
from package.constants import STEP

@inlined
def step(value):
    return value + STEP
"""
READER = """
from tracklace.kernels.compiler import kernel

@kernel
def first(pair):
    return pair[0]
"""


def answer_and_notices(folder, program):
    environment = os.environ | {"XDG_CACHE_HOME": str(folder / "home"), "NUMBA_CACHE_DIR": ""}
    words = [sys.executable, "-B", "-c", program]
    done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True, check=True)
    return int(done.stdout), done.stderr.count("Compiling")


def test_kernels_compile_once_in_a_read_only_install_and_again_when_an_import_changes(tmp_path):
    (package := tmp_path / "package").mkdir()
    (package / "__pycache__").touch()  # a file in the folder's place stops even root from writing there
    for name, text in {"main": KERNEL, "helper": HELPER, "constants": "STEP = 1"}.items():
        (package / f"{name}.py").write_text(text)

    def run():
        return answer_and_notices(tmp_path, "from package.main import answer; print(answer())")

    assert [run(), run()] == [(2, 1), (2, 0)]
    (package / "constants.py").write_text("STEP = 5")
    assert run() == (6, 1)


def test_an_upgrade_that_moves_or_renames_an_arguments_class_compiles_again(tmp_path):
    (tmp_path / "reader.py").write_text(READER)
    for module, name in [("before", "Pair"), ("after", "Pair"), ("after", "Couple")]:
        (tmp_path / "before.py").unlink(missing_ok=True)
        (tmp_path / f"{module}.py").write_text(
            f"import collections; {name} = collections.namedtuple('{name}', 'a b')"
        )
        program = f"import reader, {module}; print(reader.first({module}.{name}(7, 8)))"
        assert answer_and_notices(tmp_path, program) == (7, 1)

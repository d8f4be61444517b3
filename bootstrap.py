"""Set up an environment in this checkout, then run something in it. It needs only Python 3.11 or later.

python3 bootstrap.py demo      run every stage on the demo scene, with `dvc repro`
python3 bootstrap.py install   install the versions in constraints.txt, with the tools for development
python3 bootstrap.py test      run the tests on those
python3 bootstrap.py newest    run them on the newest versions that pyproject.toml allows
python3 bootstrap.py oldest    run them on its lower bounds
python3 bootstrap.py pin       rewrite constraints.txt; add --upgrade to take the newest versions

Further arguments go to dvc, pytest or `uv pip compile`.
"""

import os
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PINS = "constraints.txt"
INSTALLED = ROOT / ".venv" / "installed.txt"  # the `requirements` that were last installed in full
PIP_INSTALL = ["python", "-m", "pip", "install", "--disable-pip-version-check", "--constraint", PINS]
PYTEST = ["pytest", "--numprocesses=2", "--dist=worksteal"]
RESOLUTIONS = {"newest": "highest", "oldest": "lowest-direct"}


def main() -> None:
    if len(sys.argv) < 2 or sys.version_info < (3, 11):
        sys.exit(__doc__)
    task, arguments = sys.argv[1], sys.argv[2:]
    if task == "demo":
        run(".venv", *PIP_INSTALL, "--editable", ".")
        if not (ROOT / ".git").exists():  # a downloaded archive
            run(".venv", "dvc", "config", "--local", "core.no_scm", "true")
        run(".venv", "dvc", "repro", *arguments)
    elif task == "install":
        install_pins()
    elif task == "test":
        if not INSTALLED.exists() or INSTALLED.read_bytes() != requirements():
            install_pins()
        run(".venv", *PYTEST, *arguments)
    elif task in RESOLUTIONS:
        uv(f".venv-{task}", "install", "--upgrade", "--resolution", RESOLUTIONS[task], "--editable", ".")
        run(f".venv-{task}", *PYTEST, *arguments)
    elif task == "pin":
        everywhere = ["--universal", "--python-version=3.11"]
        output = ["--output-file", PINS, "--no-annotate", "--custom-compile-command=python3 bootstrap.py pin"]
        uv(".venv", "compile", "--quiet", *everywhere, *output, *arguments)
    else:
        sys.exit(__doc__)


def install_pins() -> None:
    """Install all that is pinned. Nothing needs resolving, so two pips can share the work."""
    pins = [line for line in (ROOT / PINS).read_text().splitlines() if not line.startswith("#")]
    heavy = [pin for pin in pins if pin.startswith(("torch==", "triton", "nvidia", "cuda"))]
    pip = [*PIP_INSTALL, "--quiet", "--no-deps", "--no-compile"]  # few modules are ever imported
    run(".venv", *pip, "--editable", ".")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda part: run(".venv", *pip, *part), [heavy, sorted({*pins} - {*heavy})]))
    INSTALLED.write_bytes(requirements())


def requirements() -> bytes:
    """All that decides what `install_pins` installs."""
    return (ROOT / PINS).read_bytes() + (ROOT / "pyproject.toml").read_bytes()


def uv(environment: str, command: str, *arguments: str) -> None:
    """Resolve pyproject.toml with uv, since pip can take neither lower bounds nor other platforms."""
    run(environment, "python", "-m", "pip", "install", "--disable-pip-version-check", "--quiet", "uv")
    project = ["pyproject.toml"] if command == "compile" else ["--requirement", "pyproject.toml"]
    run(environment, "uv", "pip", command, *project, "--all-extras", *arguments)


def run(environment: str, program: str, *arguments: str) -> None:
    """Run a program as if its environment, made on first use, were active; exit if it fails."""
    folder = ROOT / environment
    if not (folder / "pyvenv.cfg").exists():
        venv.create(folder, with_pip=True, symlinks=os.name != "nt")
    scripts = folder / ("Scripts" if os.name == "nt" else "bin")
    path = os.pathsep.join([str(scripts), os.environ.get("PATH", os.defpath)])
    variables = os.environ | {"PATH": path, "VIRTUAL_ENV": str(folder), "DVC_NO_ANALYTICS": "1"}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)  # or what pip has not compiled would be on every import
    if status := subprocess.call([scripts / program, *arguments], cwd=ROOT, env=variables):
        sys.exit(status)


if __name__ == "__main__":
    main()

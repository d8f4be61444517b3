"""Set up .venv in this checkout, then run something in it. It needs nothing but Python 3.11 or later.

python3 bootstrap.py demo    run every stage on the demo scene, with `dvc repro`
python3 bootstrap.py test    run the tests; further arguments go to pytest
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")

TASKS = {
    "demo": (".", ["dvc", "repro"]),
    "test": (".[dev]", ["pytest", "--numprocesses=2", "--dist=worksteal"]),
}


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS or sys.version_info < (3, 11):
        sys.exit(__doc__)
    requirement, command = TASKS[sys.argv[1]]
    if not (VENV / "pyvenv.cfg").exists():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    run("python", "-m", "pip", "install", "--disable-pip-version-check", "--editable", requirement)
    if not (ROOT / ".git").exists():  # a downloaded archive
        run("dvc", "config", "--local", "core.no_scm", "true")
    run(*command, *sys.argv[2:])


def run(program: str, *arguments: str) -> None:
    """Run one of the environment's programs as if the environment were active; exit if it fails."""
    path = os.pathsep.join([str(SCRIPTS), os.environ.get("PATH", os.defpath)])
    environment = os.environ | {"PATH": path, "DVC_NO_ANALYTICS": "1"}
    if status := subprocess.call([SCRIPTS / program, *arguments], cwd=ROOT, env=environment):
        sys.exit(status)


if __name__ == "__main__":
    main()

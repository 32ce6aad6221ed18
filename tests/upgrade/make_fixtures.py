"""Rewrites `release/` with the released code: `python -m tests.upgrade.make_fixtures`.

It needs the git history and PostgreSQL. The tests need neither this script nor the history.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

RELEASE = "460a260"
HERE = Path(__file__).parent

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=HERE.parent.parent)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        subprocess.run(
            [sys.executable, HERE / "as_released.py", HERE / "release"],
            env=os.environ | {"PYTHONPATH": f"{folder}/src:{folder}"},
            cwd=folder,
            check=True,
        )

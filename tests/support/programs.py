import os
import shutil
import subprocess
from pathlib import Path

import pytest


def need(program):
    """The path of a program that a test needs. Its absence is a skip, but in CI a failure."""
    if path := shutil.which(program):
        return path
    if os.environ.get("CI"):
        pytest.fail(f"{program} is not installed")
    pytest.skip(f"{program} is not installed")


def built_with_go(program):
    """The path of kind, helm or kustomize, built from its module."""
    need("go")
    script = Path(__file__).parents[2] / "scripts/go-program"
    return Path(
        subprocess.run([script, program], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
    )

"""The helm and kustomize that scripts/lab builds with Go, where conda-forge's would be emulated."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.programs import built_with_go


@pytest.mark.soak
@pytest.mark.timeout(3600)
def test_the_rendering_tests_pass_with_them():
    folders = [str(built_with_go(program).parent) for program in ("helm", "kustomize")]
    # With CI set, a test that lacks a program fails.
    environment = os.environ | {"PATH": os.pathsep.join([*folders, os.environ["PATH"]]), "CI": "true"}
    command = [sys.executable, "-m", "pytest", "--quiet", "-m", "not soak", "tests/files/render"]
    ran = subprocess.run(
        command, cwd=Path(__file__).parents[2], env=environment, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stdout

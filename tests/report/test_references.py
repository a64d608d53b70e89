import subprocess
import sys
from pathlib import Path

GENERATE = Path(__file__).parents[2] / "scripts/generate"


def test_the_published_schemas_and_the_references_are_current():
    ran = subprocess.run(
        [sys.executable, GENERATE, "--check", "schemas", "cli", "servers", "guide"],
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr

"""How long each command takes to start, beside a Python that only imports the libraries which most need.

`COMMAND --help` imports what the command does, and also rich to draw the help. The best of five runs.
"""

import sys

from audit import LASTCALL, Command, best

from lastcall.cli.main import COMMANDS

LIBRARIES = "import typer, yaml; print('ready')"


def main() -> None:
    rows: list[Command] = [
        ("typer and PyYAML alone", [sys.executable, "-c", LIBRARIES], "ready"),
        ("`--help`", [*LASTCALL, "--help"], "Usage"),
        *((f"`{name} --help`", [*LASTCALL, name, "--help"], "Usage") for name in COMMANDS),
    ]
    print("| Command | Seconds | CPU seconds | Peak MB |")
    print("| --- | ---: | ---: | ---: |")
    for label, cost in best(rows).items():
        print(f"| {label} | {cost.seconds:.2f} | {cost.cpu:.2f} | {cost.megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()

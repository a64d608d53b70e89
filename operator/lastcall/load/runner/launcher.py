"""Starts the runner in its pod, as `python3 -c`. It must parse on any Python 3, to refuse an old one.

Stdin begins with a line that holds a size, and then a zip file of that size with the runner's code.
The size is 0 where the image has the code.
"""

import contextlib
import importlib
import os
import runpy
import select
import sys
import tempfile

# If lastcall is killed before it attaches, stdin never closes.
SILENCE_SECONDS = 60
# Imported while the kubelet has yet to report the start. The last is there only in lastcall's own image.
SLOW_IMPORTS = (
    "asyncio",
    "dataclasses",
    "http.client",
    "json",
    "typing",
    "zipfile",
    "lastcall.load.runner.main",
)
TOO_OLD = '{"op":"failed","bad_input":true,"message":"the base image needs Python 3.11 or later"}'


def read(size: int) -> bytes:
    """Unbuffered, since the runner reads what follows."""
    data = b""
    while len(data) < size:
        ready = select.select([0], [], [], SILENCE_SECONDS)[0]
        part = os.read(0, size - len(data)) if ready else b""
        if not part:
            sys.exit("lastcall did not send the runner's code")
        data += part
    return data


def main() -> None:
    with contextlib.suppress(ImportError):
        for name in SLOW_IMPORTS:
            importlib.import_module(name)
    line = b""
    while not line.endswith(b"\n"):
        line += read(1)
    code = read(int(line))
    if sys.version_info < (3, 11):  # noqa: UP036
        print(TOO_OLD, flush=True)
        sys.stdin.read()
        sys.exit(2)
    with tempfile.NamedTemporaryFile(suffix=".zip") as archive:
        if code:
            archive.write(code)
            archive.flush()
            sys.path.insert(0, archive.name)
        runpy.run_module("lastcall.load", run_name="__main__")


if __name__ == "__main__":
    main()

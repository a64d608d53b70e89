"""Packs installed Python source into a zip file that a stock Python image can import.

Only `.py` files go in, so the code runs on any system and architecture.
"""

import io
import zipfile
from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

RUNNER_SOURCES = (
    "lastcall/__init__.py",
    "lastcall/load/**/*.py",
    *(f"lastcall/model/{name}.py" for name in ("__init__", "errors", "plain", "traffic", "wire")),
    "h11/*.py",
    "h2/*.py",
    "hpack/*.py",
    "hyperframe/*.py",
    "websockets/*.py",
    "websockets/extensions/*.py",
)
_DEMO_LIBRARIES = "anyio certifi click h11 httpcore httpx idna sniffio starlette tenacity uvicorn"
DEMO_SOURCES = (
    "lastcall/__init__.py",
    "lastcall/demo/*.py",
    "typing_extensions.py",
    *(f"{name}/**/*.py" for name in _DEMO_LIBRARIES.split()),
)


def launch_command(*, stock_image: bool) -> list[str]:
    """The command of a runner's container. It waits for `launch_input` on stdin."""
    # -S hides the packages of a base image, whose versions are unknown.
    flags = ["-I", "-S"] if stock_image else ["-I"]
    return ["python3", *flags, "-c", Path(__file__).with_name("launcher.py").read_text(encoding="utf-8")]


@cache
def launch_input(*, stock_image: bool) -> bytes:
    code = zip_sources(RUNNER_SOURCES) if stock_image else b""
    return b"%d\n" % len(code) + code


def zip_sources(patterns: Iterable[str]) -> bytes:
    """Each pattern is a glob that begins with the name of an installed package or module."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for pattern in patterns:
            root = _import_root(pattern.partition("/")[0].removesuffix(".py"))
            for file in sorted(root.glob(pattern)):
                archive.write(file, file.relative_to(root))
    return packed.getvalue()


def _import_root(name: str) -> Path:
    spec = find_spec(name)
    assert spec, f"{name} is not installed"
    assert spec.origin
    return Path(spec.origin).parents[1 if spec.submodule_search_locations else 0]

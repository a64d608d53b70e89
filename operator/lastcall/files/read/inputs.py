"""From the paths that the user named to the files worth parsing."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lastcall.files.read.documents import STDIN, Source
from lastcall.files.read.inventories import Gaps, gap
from lastcall.files.read.ownership import Ownership
from lastcall.files.read.sources import (
    KUSTOMIZATION_NAMES,
    OTHER_TOOLS,
    RENDERED_FROM,
    chart_of,
    expand,
    is_helmfile,
    read_source,
)
from lastcall.files.read.tree import real
from lastcall.files.read.unsupported import TEMPLATE_SUFFIXES, WORKLOAD_TEMPLATE, why_not_read
from lastcall.model.errors import InputError
from lastcall.objects.inventory.index import Location

PATH_UPWARDS = re.compile(r"\.\./[\w./-]*")


@dataclass
class Found(Gaps):
    sources: list[Source] = field(default_factory=list)
    ownership: Ownership = field(default_factory=lambda: Ownership(()))


def find_sources(paths: Sequence[str]) -> Found:
    found = Found(ownership=Ownership([real(path) for path in paths if path != STDIN]))
    for name, named in expand(paths):
        try:
            source = read_source(name)
        except InputError as error:
            found.problems.append(gap(Location(name), str(error)))
            continue
        if tool := OTHER_TOOLS.get(Path(name).name):
            found.not_checked.append(gap(Location(name), f"audit what {tool} prints", Path(name).name))
        elif named:
            found.sources.append(source)
        else:
            _sort(source, found)
    return found


def _sort(source: Source, found: Found) -> None:
    """Keep, name or pass over a file that was met in a folder."""
    name = source.name
    if name.endswith(TEMPLATE_SUFFIXES) and not is_helmfile(name):
        if (why := why_not_read(source)) and not chart_of(real(name)):
            found.not_checked.append(gap(Location(name), why, f"template{Path(name).suffix}"))
        return
    # A folder's other YAML, such as a chart's values, is none of our business even if it is broken.
    has_kind = name.endswith("ml") and "\nkind:" in f"\n{source.text}"
    if not (has_kind or "apiVersion" in source.text or Path(name).name in RENDERED_FROM or is_helmfile(name)):
        return
    if not _is_fixture(source, found.ownership):
        found.sources.append(source)
    elif WORKLOAD_TEMPLATE.search(source.text):
        found.not_checked.append(
            gap(Location(name), "a test's fixture; name its folder to audit it", "fixture")
        )


def _is_fixture(source: Source, ownership: Ownership) -> bool:
    """A test's overlay of a real base is none, since an edit to that base must suit it too."""
    file = real(source.name)
    # A chart's own `templates/tests` belongs to the chart.
    if not ownership.is_fixture(file) or (
        (chart := chart_of(file)) and not ownership.is_fixture(chart / "_")
    ):
        return False
    used = PATH_UPWARDS.findall(source.text) if file.name in KUSTOMIZATION_NAMES else ()
    return all(ownership.is_fixture(Path(os.path.normpath(file.parent / each), "_")) for each in used)

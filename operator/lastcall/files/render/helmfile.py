"""The releases of a helmfile, where it is plain YAML with plain values."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lastcall.files.read.documents import Source
from lastcall.files.read.inventories import gap
from lastcall.files.read.tree import Tree, is_file, real
from lastcall.files.render.helm import Chart, read_mapping
from lastcall.files.render.kustomizations import joined
from lastcall.model.audit import InputProblem
from lastcall.objects.fields.paths import dig
from lastcall.objects.fields.values import listed, mapped
from lastcall.objects.inventory.index import Location

_CHART = re.compile(r"""\bchart: *["']?([\w./-]+)""")
# A release with any other field may render otherwise than `helm template` does with its values.
_UNDERSTOOD = {"name", "namespace", "chart", "version", "values", "set", "installed"} | {
    "labels",
    "needs",
    "createNamespace",
    "wait",
    "timeout",
    "atomic",
    "kubeContext",
}


@dataclass
class Helmfile:
    charts: set[Path]
    """The charts of this repository that it deploys, and whose defaults therefore say little."""
    releases: list[Chart] = field(default_factory=list)
    not_checked: list[InputProblem] = field(default_factory=list)


def read_helmfile(source: Source, tree: Tree) -> Helmfile:
    folder, place = real(source.name).parent, Location(source.name)
    named = (real(joined(folder, path)) for path in _CHART.findall(source.text))
    helmfile = Helmfile({chart for chart in named if is_file(chart / "Chart.yaml")})
    is_plain = "{{" not in source.text and len(list(source.documents())) == 1
    settings = read_mapping(tree, Path(source.name)) if is_plain else {}
    releases = [each for each in listed(settings, "releases") if dig(each, "installed") is not False]
    helmfile.releases = [found for each in releases if (found := _release(mapped(each), folder, place))]
    if not releases or len(helmfile.releases) < len(releases) or settings.keys() & {"bases", "helmfiles"}:
        helmfile.not_checked.append(gap(place, "audit what `helmfile template` prints", "helmfile"))
    return helmfile


def _release(release: dict[str, Any], folder: Path, place: Location) -> Chart | None:
    """None where only helmfile itself can render it."""
    chart, sets = real(joined(folder, str(release.get("chart")))), listed(release, "set")
    values = [
        joined(folder, each) if isinstance(each, str) else json.dumps(each, ensure_ascii=False)
        for each in listed(release, "values")
    ]
    if (
        not (is_file(chart / "Chart.yaml") and release.keys() <= _UNDERSTOOD)
        or any(isinstance(each, Path) and (each.suffix == ".gotmpl" or not is_file(each)) for each in values)
        or any(mapped(each).keys() != {"name", "value"} for each in sets)
    ):
        return None
    return Chart(
        name=f"{place.file}#{release.get('name')}",
        place=place,
        folder=chart,
        namespace=str(release.get("namespace") or "") or None,
        gitops=True,
        release=str(release.get("name")),
        values=values,
        flags=[f"--set={each['name']}={each['value']}" for each in sets],
    )

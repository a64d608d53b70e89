"""Give an overlay a patch of its own, for a change that its base cannot take."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from lastcall.audit.patches import as_patch, block_lines
from lastcall.files.edit.splices import Editor, says
from lastcall.files.read.documents import Source
from lastcall.files.render.layers import Built, LayerId
from lastcall.files.render.manifests import Manifests
from lastcall.objects.fields.kinds import CONTAINERS
from lastcall.objects.fields.paths import dig
from lastcall.objects.fields.values import Named, NamedPath, listed

if TYPE_CHECKING:
    from lastcall.files.render.kustomizations import Kustomization

_PLACEHOLDER = "lastcall-patch"


@dataclass(frozen=True)
class NewPatch:
    """An item to add to a kustomization's `patches`."""

    source: Source
    workload: Built

    @property
    def id(self) -> LayerId:
        """As it will be once the patch is there."""
        return self.source.name, str(self.workload.obj["kind"]), self.workload.written_name

    def added_to(self, source: Source, edits: Mapping[NamedPath, Any]) -> Source | None:
        """`source` is the kustomization with any earlier edits. None if it would not read as meant."""
        document = next(source.documents())
        old, lines = document.parsed(), block_lines(self._body(edits))
        _, kind, name = self.id

        def with_patch(text: str) -> dict[str, Any]:
            item = {"target": {"kind": kind, "name": name}, "patch": text}
            return {**old, "patches": [*listed(old, "patches"), item]}

        new, editor = with_patch("\n".join(lines)), Editor(document.text)
        marked = editor.edited(old, with_patch(_PLACEHOLDER))
        if "patches" not in old:
            # At the end, where people look for it.
            added = block_lines({"patches": with_patch(_PLACEHOLDER)["patches"]})
            newline = "\r\n" if "\r\n" in document.text else "\n"
            marked = newline.join([document.text.rstrip("\r\n"), *added, ""])
        # A list in flow style takes no block.
        for text in (_as_block(marked, lines), editor.edited(old, new)):
            if says(text, new):
                whole = source.text[: document.start] + text + source.text[document.end :]
                return Source(source.name, source.encode(whole))
        return None

    def _body(self, edits: Mapping[NamedPath, Any]) -> dict[str, Any]:
        obj = self.workload.obj
        # Kustomize puts the containers that a patch names first, so all are named, in their order.
        names = [str(dig(each, "name")) for each in listed(obj, *CONTAINERS)]
        in_containers = any(path[: len(CONTAINERS)] == CONTAINERS for path in edits)
        order = [((*CONTAINERS, Named(name), "name"), name) for name in names if in_containers]
        head = {"apiVersion": obj.get("apiVersion"), "kind": obj["kind"], "metadata": {"name": self.id[2]}}
        return head | as_patch([*order, *edits.items()])


def new_patch(manifests: Manifests, workload: Built) -> NewPatch | None:
    """None unless the workload comes from the base of an overlay that may be edited."""
    overlay = _overlay_of(manifests, workload)
    if not overlay or workload.home_file in overlay.files:
        return None
    source = overlay.document.source
    may_edit = source.round_trips and not source.is_generated and not manifests.why_not_to_edit(source.name)
    return NewPatch(source, workload) if may_edit else None


def _overlay_of(manifests: Manifests, workload: Built) -> Kustomization | None:
    from lastcall.files.render.kustomizations import read_kustomization
    from lastcall.files.render.kustomize import Overlay

    target = next(
        (each.target for each in manifests.renders if each.target.name == workload.deployed_by), None
    )
    if not isinstance(target, Overlay) or len(target.resources) != 1:
        return None
    return read_kustomization(manifests.tree, target.resources[0])


def _as_block(text: str, lines: list[str]) -> str:
    before, _, after = text.rpartition(f"patch: {_PLACEHOLDER}")
    indent = ("\r\n" if "\r\n" in text else "\n") + " " * (len(before) - before.rfind("\n") + 1)
    return f"{before}patch: |-{''.join(indent + line for line in lines)}{after}"

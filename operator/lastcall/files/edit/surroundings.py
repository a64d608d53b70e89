"""Find the overlays and GitOps objects outside the given paths that use the files in them.

A base cannot be fixed by itself: an overlay beside it may add a hook, or need a longer sleep.
"""

from dataclasses import replace
from pathlib import Path

from lastcall.files.read.documents import STDIN
from lastcall.files.read.sources import KUSTOMIZATION_NAMES, RENDERED_FROM, git_root, mentions_gitops
from lastcall.files.read.tree import real
from lastcall.files.render.manifests import Manifests, read_files


def with_surroundings(manifests: Manifests) -> Manifests:
    given = manifests.input
    files = {real(source.name) for source in given.sources if source.name != STDIN}
    files.update(*(each.inputs for each in manifests.renders))
    roots = {_root(folder) for folder in {*given.folders} or {file.parent for file in files}}
    outside = sorted(root for root in roots if root and not any(map(root.is_relative_to, given.folders)))
    named = {real(source.name) for source in given.sources}
    around = read_files([manifests.tree.name(root) for root in outside]).sources
    others = [source for source in around if real(source.name) not in named]
    if not any(Path(each.name).name in RENDERED_FROM or mentions_gitops(each) for each in others):
        return manifests
    others = [manifests.tree.source(real(source.name)) or source for source in others]
    whole = replace(given, sources=[*given.sources, *others], folders=[*given.folders, *outside], only=files)
    return manifests.reloaded(given=whole)


def _root(folder: Path) -> Path | None:
    """The Git repository, or else the folder above a kustomization's, where its overlays usually are."""
    if root := git_root(folder):
        return root
    if not any((folder / name).is_file() for name in KUSTOMIZATION_NAMES):
        return None
    return folder.parent.parent if folder.parent.name in ("base", "bases", "overlays") else folder.parent

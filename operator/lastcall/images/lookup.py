"""Find what is known of an image by its name."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from lastcall.images.builds import Repository, contexts_of, root_of
from lastcall.images.copies import Folders
from lastcall.images.credentials import RegistryError
from lastcall.images.dockerfile import Build, read_build
from lastcall.model.audit import InputProblem
from lastcall.model.errors import InputError
from lastcall.objects.containers.container import Container, long_running
from lastcall.objects.fields.paths import dig
from lastcall.objects.inventory.images import ImageConfig, image_by_name, split_image
from lastcall.objects.inventory.index import Inventory
from lastcall.servers import recognise

_AT_ONCE = 8


class ImageLookup:
    """By a Dockerfile that is named, by one that the repository has, or else in the registry if allowed."""

    def __init__(self, paths: Sequence[Path], dockerfiles: Mapping[str, Path], registry: bool) -> None:
        self._failures: dict[str, str] = {}
        self._paths = paths
        self._named = dockerfiles
        self._folders = Folders()
        self._use_registry = registry
        self._found: dict[str, ImageConfig | None] = {}
        self._pulled: dict[str, ImageConfig | None] = {}

    def __call__(self, image: str) -> ImageConfig | None:
        if image not in self._found:
            # An image that is built on itself is built on an earlier one, of which nothing is known.
            self._found[image] = None
            self._found[image] = self._from_dockerfile(image) or self._pull(image)
        return self._found[image]

    def prepare(self, inventory: Inventory) -> None:
        """Look up the images of an inventory's workloads, and let its audit use them."""
        inventory.images = self
        pods = (dig(entry.spec, "template", "spec") or {} for entry in inventory.workloads())
        images = dict.fromkeys(spec.get("image", "") for pod in pods for _, spec in long_running(pod))
        if self._use_registry:
            from concurrent.futures import ThreadPoolExecutor

            with ThreadPoolExecutor(_AT_ONCE) as pool:
                list(pool.map(self._pull, [image for image in images if not self._builds(image)]))
        for image in images:
            self(image)

    def not_checked(self) -> list[InputProblem]:
        """What could not be read. A named Dockerfile whose image nothing uses is an error."""
        used = {each for image in self._found for each in (split_image(image), (split_image(image)[0], ""))}
        if unused := [name for name in self._named if split_image(name) not in used]:
            raise InputError(f"--dockerfile {unused[0]}: no container has that image")
        return [
            InputProblem(message=f"the image {image}: {why}", reason="unread-image")
            for image, why in sorted(self._failures.items())
        ]

    @cached_property
    def _repository(self) -> Repository:
        roots = {root.resolve(): root for root in map(root_of, self._paths)}
        return Repository([root for real, root in roots.items() if roots.keys().isdisjoint(real.parents)])

    def _named_for(self, image: str) -> Path | None:
        """A name with no tag stands for all tags."""
        repository, tag = split_image(image)
        named = {split_image(name): path for name, path in self._named.items()}
        return named.get((repository, tag)) or named.get((repository, ""))

    def _declared(self, image: str) -> list[Build | None]:
        if path := self._named_for(image):
            return [Build(path, contexts_of(path.parent, root_of(path)))]
        return self._repository.declared(image)

    def _builds(self, image: str) -> list[Build | None]:
        if declared := self._declared(image):
            return declared
        likely = self._repository.likely(image)
        return likely if likely and not _is_well_known(image) else []

    def _from_dockerfile(self, image: str) -> ImageConfig | None:
        builds = self._builds(image)
        if len(builds) != 1 or (build := builds[0]) is None:
            return None
        try:
            config = read_build(build, self._base, self._folders)
        except (OSError, ValueError) as error:
            why = f"{build.dockerfile}: {error.strerror if isinstance(error, OSError) else error}"
            if self._named_for(image):
                raise InputError(why) from None
            self._failures[image] = why
            return None
        # A folder that is named like the image that it builds on holds a variant of someone else's image.
        return config if self._declared(image) or _last_part(config.base) != _last_part(image) else None

    def _base(self, image: str) -> ImageConfig:
        """The name of an official image tells more than its registry: that its entrypoint hands over."""
        by_name = image_by_name(image)
        if by_name.recipe is not None or "$" in image:
            return by_name
        return (self(image) if self._declared(image) else self._pull(image)) or by_name

    def _pull(self, image: str) -> ImageConfig | None:
        # `auto` is Istio's placeholder.
        if not self._use_registry or image in ("", "auto"):
            return None
        from lastcall.images.registry import read_image

        if image not in self._pulled:
            try:
                self._pulled[image] = _with_official_entrypoint(image, read_image(image))
            except RegistryError as error:
                self._pulled[image], self._failures[image] = None, str(error)
        return self._pulled[image]


def _with_official_entrypoint(image: str, config: ImageConfig) -> ImageConfig:
    """The start script of an official image cannot be read, and is known to hand over."""
    known = image_by_name(image).entrypoint
    return config if known is None else replace(config, entrypoint=known)


def _last_part(image: str) -> str:
    return split_image(image)[0].rpartition("/")[2]


def _is_well_known(image: str) -> bool:
    """Whether an image is more likely a product's own than that of a folder with its name."""
    container = Container.alone({"image": image})
    return container.role != "app" or container.image_config.recipe is not None or bool(recognise(container))

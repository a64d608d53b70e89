"""Create a kind cluster, load images into it and delete it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from lastcall.ci.programs import Finished, require, run_program
from lastcall.model.errors import EnvironmentFailedError


@dataclass(frozen=True)
class Kind:
    name: str
    environment: Mapping[str, str]

    async def require_engine(self) -> None:
        if (await self._run("kind", "get", "clusters")).exit_code:
            raise EnvironmentFailedError(
                "kind cannot reach Docker: start it, or name a cluster that you have with --context"
            )

    async def create(self, kubeconfig: str, config: str | None) -> None:
        options = ["--config", config] if config else []
        if not await self._kind("create", "cluster", "--kubeconfig", kubeconfig, "--wait", "5m", *options):
            raise EnvironmentFailedError("kind could not create a cluster")

    async def delete(self, kubeconfig: str) -> None:
        await self._kind("delete", "cluster", "--kubeconfig", kubeconfig)

    async def load(self, image: str) -> None:
        if not (await self._kind("load", "docker-image", image) or await self._load_one_platform(image)):
            raise EnvironmentFailedError(f"kind could not load {image}")

    async def _load_one_platform(self, image: str) -> bool:
        """The way round that kind documents for Docker's containerd store, the default from Docker 29.

        That store saves a pulled image with an index of platforms that it lacks, and kind imports them all.
        It is the second try because older engines have no `save --platform`.
        """
        engine = await self._run("docker", "version", "--format={{.Server.Os}}/{{.Server.Arch}}")
        if engine.exit_code:
            return False
        with TemporaryDirectory(prefix="lastcall-") as folder:
            archive, platform = str(Path(folder, "image.tar")), engine.stdout.decode().strip()
            saved = await self._run("docker", "save", f"--platform={platform}", f"--output={archive}", image)
            return not saved.exit_code and await self._kind("load", "image-archive", archive)

    async def _kind(self, *arguments: str) -> bool:
        return not (await self._run("kind", *arguments, "--name", self.name)).exit_code

    async def _run(self, program: str, *arguments: str) -> Finished:
        require(program)
        return await run_program([program, *arguments], self.environment)

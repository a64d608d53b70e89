"""What is known of one kind of server."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from lastcall.objects.containers import Container
from lastcall.objects.places import Option, Setting

type Reader = Callable[[Container], Setting | None]


@dataclass(frozen=True)
class Remedy:
    """What a server needs, besides a preStop sleep, to finish its open requests."""

    advice: str = ""
    """The whole remedy in sentences, which `lines` follow. Empty if it needs nothing."""
    stop_signal: str | None = None
    flags: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    lines: str = ""
    """Code or configuration, which no field of a manifest can hold."""
    language: str = ""

    @property
    def text(self) -> str:
        """The advice, then any lines, indented."""
        return "\n".join((self.advice, *(f"    {line}" for line in self.lines.splitlines())))


def _unset(container: Container) -> None:
    return None


@dataclass(frozen=True)
class Server:
    name: str
    at_signal: str
    """What it does at SIGTERM, or at its own stop signal, as it comes."""
    remedy: Remedy
    drilled: str | None
    """The version that was drilled failing and then passing. None: the facts are from its documentation."""

    # Patterns that recognise it. Each must match the whole text.
    programs: str = ""
    """The name of the program, or of its start script."""
    images: str = ""
    """`NAME:TAG`, with the last part of the repository's name."""
    variables: str = ""
    flags: str = ""
    header: str = ""
    """The first word of a reply's Server header, without its version."""
    has_files: Callable[[Container], object] | None = None
    """Whether a container's files show this server."""

    drains_at: tuple[str, ...] | None = None
    """The signals at which it finishes open requests. None: that is up to the application's code."""
    has_shell: bool = True
    """Whether its own images have `sh` and `sleep`."""
    adapt: Callable[[Remedy, Container], Remedy] = lambda remedy, _: remedy
    """Fit the remedy to one container."""

    # Its settings. A reader gives None for one that is not set, or that is set to "no limit".
    drain_limit: Reader = _unset
    """How long it waits for open requests."""
    delay: Reader = _unset
    """How long it goes on accepting requests after its signal."""
    keep_alive: Reader = _unset
    """How long it leaves an idle connection open."""
    drain_switch: Callable[[Container], Option | None] = _unset
    """A setting, other than a limit of 0, that turns draining off."""
    set_drain_limit: str = ""
    set_delay: str = ""
    set_keep_alive: str = ""
    """How to set each, with `{}` for the seconds."""

    def remedy_for(self, container: Container | None) -> Remedy:
        return self.adapt(self.remedy, container) if container else self.remedy

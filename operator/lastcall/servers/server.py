"""What is known of one kind of server. A job queue's worker is a server too."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from lastcall.objects.containers.container import Container
from lastcall.objects.inventory.places import Place, Setting

type Reader = Callable[[Container], Setting | None]


USUAL_DRAIN_SECONDS = 20
"""The drain limit that remedies set: with a sleep of 5 s, it fits in the default grace period."""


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


@dataclass(frozen=True)
class Obstacle:
    """Something in a container that makes its server cut its work short, even at the right signal."""

    place: Place
    what: str
    """The start of a sentence."""
    fix: str
    variables: Mapping[str, str] = field(default_factory=dict)
    """The fix, if variables can make it."""
    certain: bool = True
    """False where it may be so: `what` is then a question that starts with "whether"."""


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
    runs_jobs: bool = False
    """It is a worker: it takes jobs from a queue, and no requests."""

    # Patterns that recognise it. Each must match the whole text.
    programs: str = ""
    """The name of the program, or of its start script."""
    commands: str = ""
    """The start of the command, after any interpreter, for a program that also has other subcommands."""
    images: str = ""
    """`NAME:TAG`, with the last part of the repository's name."""
    variables: str = ""
    flags: str = ""
    header: str = ""
    """The first word of a reply's Server header, without its version."""
    has_files: Callable[[Container], object] | None = None
    """Whether a container's files show this server."""

    drains_at: tuple[str, ...] = ()
    """The signals at which it finishes its work. Empty: that is up to the application's code."""
    has_shell: bool = True
    """Whether its own images have `sh` and `sleep`."""
    adapt: Callable[[Remedy, Container], Remedy] = lambda remedy, _: remedy
    """Fit the remedy to one container."""

    # Its settings. A reader gives None for one that is not set, or that is set to "no limit".
    drain_limit: Reader = _unset
    """How long it waits for open requests or running jobs."""
    job_limit: Reader = _unset
    """How long it lets one job run, whether or not it is stopping."""
    hand_back_seconds: int = 0
    """The time that it needs after its drain limit, if it then puts unfinished jobs back on the queue."""
    delay: Reader = _unset
    """How long it goes on accepting requests after its signal."""
    keep_alive: Reader = _unset
    """How long it leaves an idle connection open."""
    obstacle: Callable[[Container], Obstacle | None] = _unset
    """What turns draining off, other than a limit of 0."""
    set_drain_limit: str = ""
    set_delay: str = ""
    set_keep_alive: str = ""
    """How to set each, with `{}` for the seconds."""
    drain_flags: Callable[[int], tuple[str, ...]] = lambda _: ()
    """The flags that set a worker's drain limit to so many seconds."""

    @property
    def work(self) -> str:
        return "running jobs" if self.runs_jobs else "open requests"

    def remedy_for(self, container: Container | None) -> Remedy:
        if container is None:
            return self.remedy
        remedy = self.adapt(self.remedy, container)
        if (obstacle := self.obstacle(container)) and obstacle.variables:
            remedy = replace(remedy, variables={**remedy.variables, **obstacle.variables})
        if self.drains_at and container.stop_signal and container.stop_signal.text not in self.drains_at:
            remedy = replace(remedy, stop_signal=self.drains_at[0])
        return remedy

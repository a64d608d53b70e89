"""One pod's timeline, as its events build it. Part of the reducer."""

from typing import Any, Self

from lastcall.drill.recording import events
from lastcall.model.drill import ContainerTimeline, Crash, PodTimeline
from lastcall.model.kubelet import AT_DEADLINE_SECONDS, KILLED

MILESTONES: dict[type[events.PodEvent], str] = {
    events.PodStarted: "started",
    events.PodReady: "ready",
    events.EndpointWithdrawn: "endpoint_withdrawn",
    events.PodGone: "gone",
}


class PodState(PodTimeline):
    """A timeline, with what only the running drill needs."""

    uid: str
    main: str
    address: str | None = None

    @classmethod
    def of(cls, event: events.PodCreated) -> Self:
        return cls(
            uid=event.uid,
            name=event.name,
            main=event.main,
            new=True,
            created=event.time,
            containers=[container.model_copy() for container in event.containers],
            hook_seconds=next(each.hook_seconds for each in event.containers if each.name == event.main),
            grace_seconds=event.grace_seconds,
            readiness_probed=event.readiness_probed,
        )

    @property
    def stopping(self) -> bool:
        return self.deleted is not None and self.gone is None

    def set_server(self, server: str) -> None:
        """Set the serving container's server, if its command and image did not reveal it."""
        for container in self.containers:
            if container.serves and not container.server:
                container.server = server

    def mark_as_old(self) -> None:
        self.new = False
        self.created = self.started = self.ready = self.endpoint_withdrawn = self.crash = None

    def reach_milestone(self, event: events.PodEvent) -> None:
        """Keep the first time that the pod got this far."""
        milestone = MILESTONES[type(event)]
        if getattr(self, milestone) is None and (self.new or milestone not in ("started", "ready")):
            setattr(self, milestone, event.time)

    def update_container(self, event: events.ContainerEvent, slack: float) -> None:
        """Apply a container's event. The kubelet may have heard of the deletion `slack` seconds before us."""
        container = next((each for each in self.containers if each.name == event.container), None)
        deadline = self.deadline - slack
        match event:
            case events.HookFailed() if not self.foreign:
                overran = event.time >= deadline
                if overran or not self._ended_with_its_container(container, event.time + slack):
                    self._fail_hook(container, overran=overran)
            case events.ContainerCrashed() if not self.crash or self.crash.time < (self.ready or 0):
                self.crash = Crash(
                    time=round(event.time, 3),
                    container=event.container,
                    exit_code=event.exit_code,
                    out_of_memory=event.out_of_memory,
                )
            case events.ContainerSignalled() if container:
                container.signalled = event.time
            case events.ContainerExited() if container:
                # Either clock will do: the node's is right when the watch is late, ours when the node's is
                # off.
                overdue = event.at_deadline or event.time >= deadline - AT_DEADLINE_SECONDS
                self._exit(container, event, overdue=overdue)

    def timeline(self) -> PodTimeline:
        containers = [
            ContainerTimeline(**_rounded(dict(each) | {"signalled": self._signalled(each)}))
            for each in self.containers
        ]
        fields = {name: getattr(self, name) for name in PodTimeline.model_fields}
        return PodTimeline(**_rounded(fields | {"containers": containers}))

    def sidecar_notes(self) -> list[str]:
        """Faults of native sidecars are only notes: a sidecar is signalled last, so it cuts no request."""
        sidecars = [each for each in self.containers if self._is_helper_sidecar(each)]
        return [
            *(
                f"The preStop hook of the native sidecar {each.name} failed."
                for each in sidecars
                if each.hook_failure
            ),
            *(
                f"The native sidecar {each.name} was killed at the deadline."
                for each in sidecars
                if each.killed
            ),
        ]

    def _is_helper_sidecar(self, container: ContainerTimeline) -> bool:
        return container.sidecar and container.name != self.main

    def _ended_with_its_container(self, container: ContainerTimeline | None, time: float) -> bool:
        """The kubelet reports a failure for a hook that was only waiting for the server that it stopped."""
        if not container or not container.hook_outlives_server or self.deleted is None:
            return False
        return time >= self.deleted + (container.hook_seconds or 0)

    def _fail_hook(self, container: ContainerTimeline | None, *, overran: bool) -> None:
        # The event's message is left out: older kubelets quote the command, which may hold a secret.
        failure = f"FailedPreStopHook in container {container.name}" if container else "FailedPreStopHook"
        if container and not container.hook_failure:
            container.hook_failure, container.hook_overran = failure, overran
        if not self.hook_failure and not (container and self._is_helper_sidecar(container)):
            self.hook_failure, self.hook_overran = failure, overran

    def _exit(self, container: ContainerTimeline, event: events.ContainerExited, *, overdue: bool) -> None:
        container.exited, container.exit_code = event.time, event.exit_code
        container.out_of_memory = event.out_of_memory
        container.killed = event.exit_code == KILLED and overdue and not (event.out_of_memory or self.foreign)
        if container.name == self.main:
            self.exited, self.exit_code = event.time, event.exit_code
            self.exited_after = event.after_deletion
        if killed := [
            each.name for each in self.containers if each.killed and not self._is_helper_sidecar(each)
        ]:
            self.killed, self.killed_beside = True, None if self.main in killed else min(killed)

    def _signalled(self, container: ContainerTimeline) -> float | None:
        if container.signalled is not None or self.deleted is None:
            return container.signalled
        if (delay := self.hook_delay(container)) is None:
            return None
        others = [each.exited for each in self.containers if container.sidecar and not each.sidecar]
        if None in others:
            return None
        due = max([self.deleted + delay, *filter(None, others)])
        return due if container.exited is None else min(due, container.exited)


def _rounded(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: round(value, 3) if isinstance(value, float) else value for name, value in fields.items()}

from collections.abc import Iterator

from lastcall.audit.problems import Doubt, Problem
from lastcall.audit.rule import rule
from lastcall.audit.servers import own_delay
from lastcall.audit.timing import routing_lag, sleep_edits, when
from lastcall.objects.workload import Workload


@rule("Shutdown", "warning", fields=("lifecycle",))
def prestop_too_short(workload: Workload) -> Iterator[Problem | Doubt]:
    """The preStop hook ends before routing has caught up.

    The hook must keep the server running until no proxy sends it new requests. Sleeps are read from
    native sleeps, commands, shell one-liners and the variables that these use. Time after the hook has
    stopped the server itself, as in `nginx -s quit; sleep 10`, does not count.

    Lengthen the sleep, or measure the lag with `lastcall calibrate` and set
    `shutdown.routingLagSeconds`.

    It is an error where the profile sets the lag, or requires a hook and this one has no delay at all.
    """
    required = workload.policy.shutdown.require_pre_stop
    for container in workload.stopped_first:
        hook, lag = container.hook, routing_lag(workload, container)
        proved = not lag.assumed_for or (required and hook.delay == 0)
        if hook.kind == "none" or (workload.passed_drill and not proved):
            continue
        if hook.delay is None:
            if hook.seconds < lag.seconds:
                yield Doubt(f"how long the preStop hook of {container.name} takes is unknown")
        elif hook.delay < lag.seconds and (setting := own_delay(container)):
            yield Doubt(f"what {setting.name} adds to the preStop hook of {container.name} is unknown")
        elif hook.delay < lag.seconds:
            what = "stops the server" if hook.stops_server else "ends"
            yield Problem(
                container.hook_place,
                f"The preStop hook {what} {when(hook.delay)}, but new requests arrive for {lag}.",
                f"Sleep {lag.sleep} s first, and raise the grace period by as much.",
                "error" if proved else "info" if workload.by_name_only else None,
                container.name,
                sleep_edits(workload, container, lag.sleep),
                safe=True,
            )

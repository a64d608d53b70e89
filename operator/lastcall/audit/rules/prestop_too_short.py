from collections.abc import Iterator

from lastcall.audit.problems import Doubt, Problem
from lastcall.audit.rule import rule
from lastcall.audit.sleep_fix import sleep_fix, sleep_is_useless
from lastcall.audit.timing import needed_sleep, shutdown_of, when
from lastcall.objects.routing_lag import routing_lag
from lastcall.objects.workload import Workload
from lastcall.servers import own_delay


@rule("Shutdown", "warning")
def prestop_too_short(workload: Workload) -> Iterator[Problem | Doubt]:
    """The preStop hook ends before routing has caught up.

    The hook must keep the server running until no proxy sends it new requests. Sleeps are read from
    native sleeps, commands, shell one-liners and the variables that these use. Time after the hook has
    stopped the server itself, as in `nginx -s quit; sleep 10`, does not count.

    Lengthen the sleep, or measure the lag with `lastcall calibrate`.

    It is an error if it is shorter than the lag that the profile sets, or if the profile
    requires a hook and this hook does not wait at all.
    """
    required = workload.policy.shutdown.require_pre_stop
    demanded = workload.policy.shutdown.routing_lag_seconds
    for container in workload.stopped_first:
        hook, lag = container.hook, routing_lag(workload, container)
        shutdown = shutdown_of(workload, container)
        proved = (demanded is not None and shutdown.accepts_for < demanded) or (required and hook.delay == 0)
        if hook.kind == "none" or ((workload.passed_drill or sleep_is_useless(workload)) and not proved):
            continue
        if shutdown.accepts_for >= lag.seconds:
            continue
        if not hook.exact:
            yield Doubt(f"how long the preStop hook of {container.name} takes is unknown")
        elif not shutdown.delay and (setting := own_delay(container)):
            yield Doubt(f"what {setting.name} adds to the preStop hook of {container.name} is unknown")
        else:
            what = "stops the server" if hook.stops_server else "ends"
            then = f" and the server accepts for {shutdown.delay:g} s more" if shutdown.delay else ""
            fix = sleep_fix(workload, container, needed_sleep(workload, container))
            yield Problem(
                container.hook_place,
                f"The preStop hook {what} {when(hook.seconds)}{then}, but new requests arrive for {lag}.",
                fix.advice,
                "error" if proved else "info" if workload.by_name_only or workload.is_store else None,
                container.name,
                fix.edits,
                fix.safe,
            )

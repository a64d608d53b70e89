"""Which container a cause names and what it advises, on made-up records."""

import pytest

from lastcall.drill.recording.record import Clients
from lastcall.drill.verdict import find_causes, judge
from lastcall.model.drill import Advice, ContainerTimeline
from lastcall.model.traffic import Drain
from lastcall.servers import SERVERS
from tests.support.records import drop, drops, new, old, outcome, record


def container(name, sleep, deleted=10, **more):
    times = {"hook_seconds": sleep, "signalled": deleted + sleep, "exited": deleted + sleep + 0.5}
    return ContainerTimeline(name=name, **times | more)


def shop(nginx_sleep, php_sleep, name="old", deleted=10):
    containers = [
        container("nginx", nginx_sleep, deleted, serves=True, server="nginx"),
        container("php", php_sleep, deleted, server="php-fpm"),
    ]
    ended = deleted + max(nginx_sleep, php_sleep) + 0.5
    return old(name, deleted, nginx_sleep, containers=containers, exited=ended, gone=ended + 0.3)


@pytest.mark.parametrize("on_readiness_route", [False, True])
def test_502s_from_a_dead_backend_name_its_container_and_its_remedy(on_readiness_route):
    errors = drops(10.1, 14.9, 300, "502", status=502)

    judgement = judge(record([shop(5, 0)], errors, on_readiness_route=on_readiness_route), 0)

    (cause,) = judgement.causes
    assert (judgement.verdict, cause.cause, cause.container) == ("fail", "container-stopped-first", "php")
    assert cause.advice == Advice(sleep_seconds=7)
    assert cause.fix.endswith(SERVERS["php-fpm"].remedy.text)


def test_errors_that_begin_at_the_servers_own_signal_are_not_put_on_a_container_that_ended_before():
    errors = drops(15, 15.4, 30, "status", status=500, lane="reused")

    (cause,) = find_causes(record([shop(5, 0)], errors))

    assert (cause.cause, cause.container) == ("errors-while-draining", "nginx")


@pytest.mark.parametrize(("second", "verdict"), [(24, "fail"), (21, "inconclusive")])
def test_two_drops_at_one_offset_after_each_deletion_belong_to_the_shutdown(second, verdict):
    slow = [drop(ended - 3, "502", took=3, lane="slow", status=502) for ended in (16, second)]

    seen = record([shop(5, 6), shop(5, 6, "next", 18)], slow, duration=26)

    assert outcome(seen) == (verdict, {"container-stopped-first" if verdict == "fail" else "unexplained": 2})


def test_one_error_that_the_probe_met_is_enough():
    slow = drop(14.4, "502", took=1.6, lane="slow", status=502, pod="old")

    assert outcome(record([shop(5, 6)], [slow], duration=18)) == ("fail", {"container-stopped-first": 1})


def test_a_sleep_for_one_container_comes_with_a_warning_about_the_others():
    (cause,) = find_causes(record([shop(0, 0)], drops(10.1, 11, 40)))

    assert (cause.container, cause.advice) == ("nginx", Advice(sleep_seconds=3))
    assert cause.fix.startswith("Add a preStop sleep of 3 s in container nginx. If it depends on php")


def test_the_backends_sleep_outlasts_the_one_that_is_advised_for_the_server():
    dropped = drops(10.1, 14, 80) + drops(10, 10.3, 8, "502", status=502, lane="reused")

    causes = find_causes(record([shop(0, 0)], dropped))

    assert {cause.container: cause.advice.sleep_seconds for cause in causes} == {"nginx": 6, "php": 8}


def test_a_long_sleep_comes_with_a_longer_grace_period():
    late = drops(10.1, 30, 400, "502", route="ingress/web", status=502)

    (cause,) = find_causes(record([old(closed_after=0)], late, duration=40, proxied={"ingress/web"}))

    assert cause.advice == Advice(sleep_seconds=30, grace_seconds=60)


@pytest.mark.parametrize(("result", "words"), [("cut", "broke off"), ("left-open", "left them open")])
def test_a_cut_gets_the_remedy_of_its_server(result, words):
    containers = [container("web", 3, serves=True, server="gunicorn")]
    pod = old(containers=containers, drain=Drain(outcome=result, began=12.4, ended=13.1, stopped=13))

    (cause,) = find_causes(record([pod], [drop(12.96, "reset", took=0.04, lane="reused", pod="old")]))

    assert words in cause.evidence
    assert cause.fix.endswith(SERVERS["gunicorn"].remedy.text)


def test_a_listener_that_accepts_nothing_needs_a_sleep():
    unanswered = drops(10.05, 11, 50, "timeout", took=5, detail="no reply")

    (cause,) = find_causes(record([old(closed_after=7, hook_seconds=0)], unanswered))

    assert (cause.cause, cause.dropped, cause.advice) == ("closed-while-routed", 50, Advice(sleep_seconds=3))
    assert "stopped accepting" in cause.evidence


def test_a_server_that_hangs_on_kept_alive_connections_too_needs_more_than_a_sleep():
    hung = [
        each
        for lane in ("fresh", "reused")
        for each in drops(10.05, 11, 25, "timeout", 5, lane=lane, detail="no reply")
    ]

    assert outcome(record([old(closed_after=7, hook_seconds=0)], hung)) == (
        "fail",
        {"errors-while-draining": 50},
    )


def test_the_headline_does_not_credit_a_cause_that_explains_few_of_the_drops():
    cut = drops(12.95, 12.96, 4, "reset", took=0.04, lane="reused", pod="old")
    others = drops(20, 29, 500, "status", status=500)

    judgement = judge(record([old()], cut + others), 0)

    assert judgement.verdict == "fail"
    assert "only 4 of 504" in judgement.reasons[0]


def test_a_port_forward_that_ended_with_its_pod_is_no_routing_lag():
    refused = drops(15.3, 40, 2470, route="url")
    seen = record(
        [old(closed_after=5)], refused, duration=40, proxied={"url"}, clients=Clients(route_rate=100)
    )

    judgement = judge(seen, 0)

    (cause,) = judgement.causes
    assert (judgement.verdict, cause.cause, cause.advice) == ("inconclusive", "unexplained", None)
    assert "port-forward" in cause.fix


@pytest.mark.parametrize(
    ("caller", "cause"), [(True, "closed-while-routed"), (False, "errors-while-draining")]
)
def test_a_callers_500_can_be_a_refusal_of_its_backend(caller, cause):
    errors = drops(10.1, 10.8, 40, "status", status=500)
    pod = old(closed_after=0, listener_closed=None, exited=10.9)

    seen = record([pod], errors, proxied={"service"}, clients=Clients(through_caller=caller))

    assert outcome(seen) == ("fail", {cause: 40})


UNWATCHED = {"listener_closed": None}


@pytest.mark.parametrize(
    ("pod", "more", "expected"),
    [
        (old(closed_after=0, **UNWATCHED), {"least_delay": 0}, ("pass", {})),
        (old(closed_after=5, **UNWATCHED), {}, ("inconclusive", {})),
        (old(closed_after=0, **UNWATCHED), {}, ("fail", {"closed-while-routed": 0})),
        (old(killed=True), {"least_delay": 0}, ("fail", {"killed-at-deadline": 0})),
        (old(hook_failure="failed"), {"least_delay": 0}, ("fail", {"hook-failed": 0})),
        (old(), {"outages": [(10, 16)]}, ("fail", {"no-endpoints": 0})),
        (shop(5, 0), {}, ("inconclusive", {"container-stopped-first": 0})),
    ],
)
def test_without_load_the_timelines_give_the_causes(pod, more, expected):
    assert outcome(record([pod, new()], loaded=False, **more)) == expected


def test_without_load_the_sleep_is_the_known_routing_lag():
    (cause,) = find_causes(record([old(closed_after=0, **UNWATCHED)], loaded=False, least_delay=25))

    assert cause.advice == Advice(sleep_seconds=25, grace_seconds=55)

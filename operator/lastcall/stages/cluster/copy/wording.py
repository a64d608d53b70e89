"""Adds to a copy's result what the seal did to it. Pure."""

from lastcall.drill.causes import CAUSES
from lastcall.model.checks import CauseName, verdict_of
from lastcall.model.drill import DrillResult
from lastcall.model.seal import ALL, PolicyFence, Seal
from lastcall.stages.cluster.copy.doubts import Doubt
from lastcall.stages.cluster.copy.sealing import NODE_NAME
from lastcall.stages.cluster.copy.watch import Stuck

SINGLETON = (
    "The workload never runs two pods at once, so it may be a singleton: a connected copy could take its "
    "lock or its work."
)
WORKER = "The workload is a worker, so a copy that reaches its live queue would take live jobs."
_BY_ADDRESS = "so a connection by address would not have been stopped"
_POLICY: dict[PolicyFence, str] = {
    "enforced": "A NetworkPolicy kept it from other addresses, and held when it was tested.",
    "not-enforced": f"Its NetworkPolicy did not hold when it was tested, {_BY_ADDRESS}.",
    "widened": "Another policy lets its traffic out, so its NetworkPolicy did not stop all other addresses.",
    "untested": "Its NetworkPolicy, which is to keep it from other addresses, could not be tested.",
    "not-made": f"It had no NetworkPolicy, which you may not create here, {_BY_ADDRESS}.",
}


def reach(connected: list[str]) -> str:
    """What a copy can reach, for its user to read before it is made."""
    if ALL in connected:
        return "The copy is not sealed: it uses the live databases and queues, and can take jobs and locks."
    if connected:
        return f"The copy is sealed, but can use {', '.join(connected)} as a live pod does."
    return "The copy is sealed: it can look up no Service or host, and has no API token."


def note_fences(result: DrillResult, seal: Seal) -> None:
    if ALL in seal.connected:
        result.notes.append("The copy was not sealed.")
        return
    but = f" but {', '.join(seal.connected)}" if seal.connected else ""
    result.notes.append(f"The copy's name server refused every name{but}. {_POLICY[seal.network_policy]}")
    if seal.refused and not seal.blocked:
        result.notes.append(
            f"The copy asked in vain for {_listed(seal.refused)}, so whatever it does there was not tested."
        )


def blame_seal_for_start(
    result: DrillResult, seal: Seal, stuck: Stuck, doubts: list[Doubt], *, annotate: bool
) -> None:
    seal.blocked, seal.init_failed, seal.needs = True, stuck.init, _offered(doubts)
    sentences = [f"The sealed copy {stuck.how}: {_why(doubts)}."]
    if stuck.init:
        way = 'the annotation lastcall.dev/drill-skip-init: "true"' if annotate else "--skip-init"
        sentences.append(f"To leave init containers out, add {way}.")
    result.reasons = [" ".join([*sentences, _remedy(seal, doubts, annotate=annotate)])]
    _excuse(result, seal, [cause.cause for cause in result.causes if cause.fails], sentences[0])
    result.verdict = "inconclusive"


def hint_at_seal(result: DrillResult, seal: Seal, doubts: list[Doubt], *, annotate: bool) -> None:
    """For a copy that crashed with no sign that the seal was the cause."""
    result.reasons.append(
        f"The copy may have failed because {_why(doubts)}. {_remedy(seal, doubts, annotate=annotate)}"
    )


def blame_seal_for_faults(
    result: DrillResult, seal: Seal, doubts: dict[str, list[Doubt]], *, annotate: bool
) -> None:
    every = list(dict.fromkeys(doubt for each in doubts.values() for doubt in each))
    sentence = f"The copy showed {' and '.join(doubts)}, but perhaps only because {_why(every)}."
    _excuse(result, seal, list(doubts), sentence)
    result.reasons = [CAUSES[CauseName(cause.cause)].summary for cause in result.causes if cause.fails]
    result.reasons.append(f"{sentence} {_remedy(seal, every, annotate=annotate)}")
    if verdict_of(result.checks) != "fail":
        result.verdict, seal.blocked, seal.needs = "inconclusive", True, _offered(every)


def _excuse(result: DrillResult, seal: Seal, suspected: list[str], why: str) -> None:
    """These causes no longer fail the drill, and the checks that they violated count as not measured."""
    seal.suspected = suspected
    for cause in result.causes:
        if cause.cause in suspected:
            cause.fails, cause.advice = False, None
            cause.fix = "This may happen only in a copy, so change nothing for it yet."
    rules = {cause.cause: CAUSES[CauseName(cause.cause)] for cause in result.causes if cause.fails}
    for check in result.checks:
        if check.state == "violated" and check.reason in suspected:
            if other := next((name for name, rule in rules.items() if rule.check == check.check), None):
                check.reason, check.detail = other, rules[other].summary
            else:
                check.state, check.reason, check.detail = "not-measured", "may-be-the-copy", why


def _offered(doubts: list[Doubt]) -> list[str]:
    return [doubt.name for doubt in doubts if doubt.name and doubt.name != NODE_NAME]


def _why(doubts: list[Doubt]) -> str:
    names = [doubt.name for doubt in doubts if doubt.name]
    asked = [f"it could not reach {_listed(names)}"] if names else []
    return ", and ".join([*asked, *(doubt.why for doubt in doubts if not doubt.name)])


def _remedy(seal: Seal, doubts: list[Doubt], *, annotate: bool) -> str:
    options = list(dict.fromkeys(each.replace(NODE_NAME, ALL) for doubt in doubts for each in doubt.options))
    connects = [each.removeprefix("--connect ") for each in options if each.startswith("--connect ")]
    variables = [each for each in options if not each.startswith("--connect ")]
    if connects and seal.singleton:
        return f"{SINGLETON} Drill it where it has no live data."
    if connects and seal.worker:
        return f"{WORKER} Give it a queue of its own with --env, and name that with --connect."
    if not options:
        return "Drill the live pods to find out."
    connects = [ALL] if ALL in connects else connects
    way = " ".join([*(f"--connect {name}" for name in connects), *variables])
    if annotate:
        values = {
            "connect": ",".join([*seal.connected, *connects]) if connects else "",
            "env": "\\n".join(each.removeprefix("--env ") for each in variables),
        }
        pairs = [f'lastcall.dev/drill-{name}: "{value}"' for name, value in values.items() if value]
        way = f"the annotation {' and '.join(pairs)}"
    return f"If it is safe for a copy to act as a live pod there, add {way}" if connects else f"Add {way}"


def _listed(names: list[str]) -> str:
    return ", ".join("its node's address" if name == NODE_NAME else name for name in names)

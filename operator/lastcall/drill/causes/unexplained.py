from lastcall.drill.cause import Account, CauseRule, Match, requests
from lastcall.drill.causes.errors_while_draining import wrong_answers
from lastcall.drill.record import Record


def describe(record: Record, matches: list[Match]) -> Account:
    what = f"{requests(matches)} ended in {wrong_answers(matches)}"
    if record.starved:
        return Account(f"{what}, maybe through lastcall's own delay.", "Give it more CPU, or lower the rate.")
    if record.churn:
        events = "; ".join(f"{churn.what} at {churn.time:.1f} s" for churn in record.churn[:3])
        return Account(
            f"{what}, while pods changed for other reasons: {events}.",
            "Drill again when the pods are steady.",
        )
    return Account(
        f"{what}, and cannot be told from errors that the service gives at any time.",
        "Look for them in the service's logs. If they come only with deploys, more rounds will show it.",
    )


CAUSE = CauseRule(
    summary="Drops that cannot be tied to the rollout.",
    explanation=(
        "They came when no pod was starting or stopping, or near a crash or other change that was not the "
        "drill's doing, or too seldom to stand out from the service's background errors. By themselves they "
        "make a drill inconclusive: it neither passes nor blames the shutdown."
    ),
    windows=lambda _: (),
    describe=describe,
)

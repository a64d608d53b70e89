"""A run of `lastcall prove` on several workloads."""

from lastcall.model.plural import count
from lastcall.model.prove import ProofsResult
from lastcall.report.view import STATUSES, Issue, Measurement, View
from lastcall.report.views import prove
from lastcall.report.words import moment, seconds


def view(result: ProofsResult) -> View:
    parts = [prove.view(proof) for proof in result.proofs]
    untried = [
        Issue("not-tried", "info", str(target), f"{reason}.", fails=False, detail=str(target), skipped=True)
        for target, reason in ((each.target, each.reason.rstrip(".")) for each in result.untried)
    ]
    rounds = sum(len(part.rounds) for part in parts)
    written = dict.fromkeys(name for proof in result.proofs for name in proof.written)
    return View(
        kind="proofs",
        title=f"Proofs for {count(len(parts), 'workload')}",
        verdict=result.verdict,
        headline=_headline(result),
        subjects=[*(part.subjects[0] for part in parts), *(issue.subject for issue in untried)],
        reasons=[f"The proven patches were written to {', '.join(written)}."] if written else [],
        issues=[*(alert for part in parts for alert in part.alerts()), *untried],
        measurements=[
            Measurement(part.subjects[0], STATUSES[part.verdict], part.headline, "") for part in parts
        ],
        facts={
            "Rounds": f"{rounds}, each on a private copy, in {seconds(result.duration)}",
            "Started": moment(result.started_at),
        },
        time=result.started_at,
        parts=parts,
    )


def _headline(result: ProofsResult) -> str:
    passed = [proof for proof in result.proofs if proof.verdict == "pass"]
    counts = {
        "proven with a patch": sum(bool(proof.patch) for proof in passed),
        "in need of no change": sum(not proof.patch for proof in passed),
        "still failing": sum(proof.verdict == "fail" for proof in result.proofs),
        "inconclusive": sum(proof.verdict == "inconclusive" for proof in result.proofs),
        "not tried": len(result.untried),
    }
    return ", ".join(f"{number:,} {words}" for words, number in counts.items() if number)

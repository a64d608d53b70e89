"""Results saved from real runs, and made-up ones for hostile text and great size."""

import json
from datetime import UTC, datetime
from pathlib import Path

from lastcall.model.audit import (
    AuditedWorkload,
    AuditResult,
    DrillEvidence,
    Exemption,
    Finding,
    InputProblem,
    TimeBudget,
)
from lastcall.model.base import WorkloadRef
from lastcall.model.breaker import BreakerResult, Check
from lastcall.model.drill import Bucket, Cause, DrillResult, PodTimeline
from lastcall.model.prove import PatchPart, ProofsResult, ProveResult, Untried
from lastcall.model.results import RESULT_TYPES
from lastcall.model.traffic import Latency, Tally
from lastcall.model.validation import parse

SAVED = Path(__file__).parents[1] / "report/saved"
HOSTILE = (
    "</script><img src=x onerror=alert(1)> ]]> <!-- \"'&amp; [link](http://127.0.0.1) ![](x) *b* ~~s~~ | ``` "
    "\n::set-output name=x::y\r\n ::stop-commands::x ##[error]x ##vso[task.complete] %0A "
    "\x1b[2J\x00\x07\x7f\x85\x9b\u2028\u202e" + " ::add-mask::x" * 20
)
NOON = datetime(2026, 1, 2, 12, tzinfo=UTC)
LATENCY = Latency(p50=0.05, p99=0.06, max=0.08)


def drill(text="web", seconds=10, rate=100, **fields):
    """Ten 502s at 4 s, just after an old pod closes its listener. `text` goes wherever text can."""
    buckets = [
        Bucket(start=seconds * index / 100, requests=rate * seconds // 100, latency=LATENCY)
        for index in range(100)
    ]
    buckets[400 // seconds].dropped = {"502": 10}
    pods = [
        PodTimeline(name=f"{text}-new", new=True, created=2, ready=3.5),
        PodTimeline(name=f"{text}-old", deleted=3.6, listener_closed=4, exited=5, exit_code=0),
    ]
    cause = Cause(
        cause="closed-while-routed",
        dropped=10,
        pods=[f"{text}-old"],
        evidence=text,
        basis="observed",
        fix=text,
    )
    usual = {
        "verdict": "fail",
        "reasons": [text],
        "started_at": NOON,
        "duration": seconds,
        "rate": rate,
        "requests": rate * seconds,
        "dropped": 10,
        "by_outcome": {"502": 10},
        "by_route": {text: Tally(requests=500, dropped=10), "url": Tally(requests=500)},
        "latency": LATENCY,
        "bucket_seconds": seconds / 100,
        "buckets": buckets,
        "target": WorkloadRef(kind="Deployment", namespace="shop", name=text),
        "stage": "cluster",
        "disrupted_at": [2],
        "pods": pods,
        "causes": [cause],
        "untested_routes": [text],
        "notes": [text],
    }
    return DrillResult(**usual | fields)


def finding(workload, **fields):
    usual = {
        "rule": "prestop-missing",
        "severity": "warning",
        "workload": WorkloadRef(kind=workload.kind, namespace=workload.namespace, name=workload.name),
        "field": "spec",
        "message": "It closes too early.",
        "fix": "Add a sleep.",
    }
    return Finding(**usual | fields)


def audit_saying(text):
    evidence = DrillEvidence(
        name=text,
        verdict="fail",
        finished_at=NOON,
        requests=9,
        dropped=1,
        cause=text,
        fix=text,
        covered_every_route=True,
    )
    workload = AuditedWorkload(kind=text, namespace=text, name=text, last_drill=evidence, team=text)
    texts = dict.fromkeys(("container", "field", "file", "message", "fix", "owner", "snippet"), text)
    found = finding(workload, severity="error", line=3, **texts)
    return AuditResult(
        verdict="fail",
        workloads=[workload],
        findings=[found],
        exemptions=[Exemption(workload=found.workload, rule=text, reason=text)],
        problems=[InputProblem(file=text, message=text)],
        not_checked=[InputProblem(file=text, message=text)],
        skipped_checks=[text],
        baselined=1,
        baselined_findings=[found],
        sources=[text],
        team_label=text,
    )


def large_audit(size, **fields):
    """Workloads in ten namespaces. Every tenth has an error, and every even one a warning."""
    budget = TimeBudget(grace=30, routing_lag=5, hook=10, drain=30, sidecar=None)
    workloads = [
        AuditedWorkload(kind="Deployment", namespace=f"team-{index % 10}", name=f"app-{index}", budget=budget)
        for index in range(size)
    ]
    warnings = [finding(workload) for workload in workloads[::2]]
    errors = [
        finding(
            workload, rule="grace-too-short", severity="error", message="It is killed.", snippet="grace: 45"
        )
        for workload in workloads[9::10]
    ]
    return AuditResult(**{"verdict": "fail", "workloads": workloads, "findings": warnings + errors} | fields)


def team_audit(**fields):
    """`web` fails in prod and is clear in staging, `cart` has a baselined error, and `search` a warning."""

    def workload(name, origin, team, grace):
        budget = TimeBudget(grace=grace, routing_lag=5, hook=10, drain=None, sidecar=None)
        return AuditedWorkload(
            kind="Deployment", namespace="shop", name=name, origin=origin, team=team, budget=budget
        )

    prod, _, cart, search = workloads = [
        workload("web", "prod/web.yaml", "storefront", 5),
        workload("web", "staging/web.yaml", "storefront", 60),
        workload("cart", "charts/cart", "payments", 5),
        workload("search", "charts/search", "discovery", 60),
    ]
    killed = {"rule": "grace-too-short", "severity": "error", "message": "It is killed.", "line": 12}
    yaml = "spec:\n  template:\n    spec:\n      terminationGracePeriodSeconds: 45 # long enough for the hook"
    usual = {
        "verdict": "fail",
        "workloads": workloads,
        "findings": [
            finding(prod, affects=[prod.id], file="prod/web.yaml", snippet=yaml, **killed),
            finding(
                search, affects=[search.id], file="all.yaml", line=7, template="search/templates/app.yaml"
            ),
        ],
        "baselined": 1,
        "baselined_findings": [finding(cart, affects=[cart.id], file="charts/cart/app.yaml", **killed)],
        "not_checked": [InputProblem(file="redis.yaml", line=2, message="Its chart is remote.")],
        "team_label": "team",
        "sources": ["k8s/"],
        "audited_at": NOON,
    }
    return AuditResult(**usual | fields)


def breaker_saying(text):
    return BreakerResult(
        verdict="fail",
        reasons=[text],
        command=text,
        started_at=NOON,
        checks=[Check(name=text, status="fail", required=True, measured=text, expected=text, fix=text)],
        notes=[text],
    )


def proof(text="web", **fields):
    """A sleep removes the drops of `drill()`, and a second round confirms it."""
    clean = drill(text, verdict="pass", dropped=0, by_outcome={}, causes=[])
    change = PatchPart(
        summary=text, cause="closed-while-routed", container=text, snippet=text, drops_removed=10
    )
    usual = {
        "verdict": "pass",
        "reasons": [text],
        "target": clean.target,
        "started_at": NOON,
        "rounds": [drill(text), clean, clean],
        "round_titles": ["As it is", text, "The same again"],
        "after": 2,
        "patch": {"spec": {}},
        "changes": [change],
        "command": f"kubectl patch {text}",
        "notes": [text],
    }
    return ProveResult(**usual | fields)


def proofs(text="web"):
    """One workload is proven, one fails and one is left out."""
    cart, redis = (WorkloadRef(kind="Deployment", namespace="shop", name=name) for name in ("cart", "redis"))
    parts = [proof(text), proof(text, target=cart, verdict="fail", code_fixes=[text])]
    untried = [Untried(target=redis, reason=f"It is a queue. {text}")]
    return ProofsResult(verdict="fail", started_at=NOON, proofs=parts, untried=untried)


def saved(name):
    document = json.loads((SAVED / f"{name}.json").read_bytes())
    return parse(RESULT_TYPES[document["kind"]], document)

"""The admission webhook: the audit's errors and warnings, printed by `kubectl apply`.

It uses kopf's server without kopf's handlers, which refuse the object when they raise.
"""

import logging
from pathlib import Path
from typing import Any, cast

import kopf

from lastcall.controller import metrics
from lastcall.controller.audits.preview import preview
from lastcall.kube.cache import ClusterCache
from lastcall.model.audit import Finding
from lastcall.model.base import KubeObject
from lastcall.model.errors import InputError
from lastcall.model.plural import count
from lastcall.records.status import shortened

# Once all warnings together pass 4096 characters, the API server cuts each one short.
MOST_WARNINGS = 6
MOST_CHARACTERS = 600

log = logging.getLogger(__name__)


class Webhook:
    def __init__(self, cache: ClusterCache) -> None:
        self.listening = False
        self._cache = cache

    async def serve(self, host: str | None, port: int, certificates: Path) -> None:
        """Until cancelled. A renewed certificate is taken up within a minute."""
        # The first audit of a process builds its models, which would add 50 ms to someone's apply.
        for entry in self._cache.inventory.workloads()[:1]:
            self._warnings({"object": entry.obj})
        server = kopf.WebhookServer(
            addr=host, port=port, certfile=certificates / "tls.crt", pkeyfile=certificates / "tls.key"
        )
        async for _ in server(cast(kopf.WebhookFn, self.review)):
            self.listening = True

    async def review(self, review: KubeObject, **_: Any) -> KubeObject:
        """Answer an AdmissionReview. The object is always allowed, and never changed."""
        request = review.get("request") or {}
        response = {"uid": request.get("uid", ""), "allowed": True, "warnings": self._warnings(request)}
        metrics.ADMISSION_REVIEWS.labels("warned" if response["warnings"] else "clean").inc()
        return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}

    def _warnings(self, request: KubeObject) -> list[str]:
        try:
            obj = request["object"]
            if "deletionTimestamp" in obj["metadata"]:
                return []
            findings = preview(self._cache, obj)
        except InputError as error:
            return [_one_line(f"lastcall could not audit this object: {error}")]
        except Exception:
            log.exception("cannot review an object")
            metrics.FAILURES.labels("admission").inc()
            return ["lastcall could not audit this object; its log says why"]
        shown = [finding for finding in findings if finding.severity != "info"]
        warnings = [_warning(finding) for finding in shown[:MOST_WARNINGS]]
        if more := len(shown) - len(warnings):
            warnings.append(f"lastcall: `lastcall audit --cluster` shows {count(more, 'more finding')}")
        return warnings


def _warning(finding: Finding) -> str:
    where = f"{finding.workload.kind} {finding.workload.name}"
    if finding.container:
        where += f", container {finding.container}"
    return _one_line(
        f"lastcall {finding.severity} {finding.rule} ({where}): {finding.message} Fix: {finding.fix}"
    )


def _one_line(text: str) -> str:
    """The API server drops a warning that has a control character."""
    return shortened("".join(each if each.isprintable() else " " for each in text), MOST_CHARACTERS)

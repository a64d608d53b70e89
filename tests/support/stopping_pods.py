"""The states that a watch gives of a Deployment's pod, from ready to gone."""

from copy import deepcopy
from datetime import UTC, datetime

EPOCH = 1_800_000_000


def stamp(time):
    """Kubernetes rounds its times down to the second."""
    return datetime.fromtimestamp(int(EPOCH + time), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def running(deployment, name, revision="a", ready=True):
    template, metadata = deepcopy(deployment["spec"]["template"]), deployment["metadata"]
    owner = {"kind": "ReplicaSet", "name": f"{metadata['name']}-{revision}"}
    statuses = [
        {"name": each["name"], "restartCount": 0, "state": {"running": {}}}
        for each in template["spec"]["containers"]
    ]
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": name,
            "namespace": metadata["namespace"],
            "uid": name,
            "labels": template["metadata"]["labels"] | {"pod-template-hash": revision},
            "ownerReferences": [owner],
        },
        "spec": template["spec"] | {"nodeName": "node-1"},
        "status": {
            "phase": "Running",
            "conditions": [{"type": "Ready", "status": str(ready)}],
            "containerStatuses": statuses,
        },
    }


def reported(pod, stamped, stored):
    """The kubelet stamps a status by its clock, and the API server its arrival by its own."""
    pod = deepcopy(pod)
    condition = {"type": "ContainersReady", "status": "True", "lastTransitionTime": stamp(stamped)}
    pod["status"]["conditions"].append(condition)
    pod["metadata"]["managedFields"] = [
        {"manager": "kubelet", "subresource": "status", "time": stamp(stored)}
    ]
    return pod


def deleted(pod, time, grace=None, disruption=None):
    pod = deepcopy(pod)
    grace = pod["spec"]["terminationGracePeriodSeconds"] if grace is None else grace
    pod["metadata"] |= {"deletionTimestamp": stamp(time + grace), "deletionGracePeriodSeconds": grace}
    if disruption:
        pod["status"]["conditions"].append(
            {"type": "DisruptionTarget", "status": "True", "reason": disruption}
        )
    return pod


def ended(pod, times, code=0, reason="Completed"):
    """`times` has each container's end."""
    pod = deepcopy(pod)
    pod["status"]["phase"] = "Failed" if code else "Succeeded"
    for status in pod["status"]["containerStatuses"]:
        end = {"exitCode": code, "reason": reason, "finishedAt": stamp(times[status["name"]])}
        status["state"] = {"terminated": end}
    return pod


def hook_failure(pod, container):
    involved = {"uid": pod["metadata"]["uid"], "fieldPath": f"spec.containers{{{container}}}"}
    metadata = {"name": f"{pod['metadata']['name']}.1", "namespace": "shop", "resourceVersion": "1"}
    return {"kind": "Event", "metadata": metadata, "reason": "FailedPreStopHook", "involvedObject": involved}

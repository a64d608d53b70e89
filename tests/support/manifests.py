"""A workload with no fault, ways to change it, and the audit and the fixes without a process around them."""

import yaml

from lastcall.audit.engine import audit_workload, summarize
from lastcall.files.edit.fixing import fix
from lastcall.files.read.documents import Source
from lastcall.files.read.written import RenderOptions
from lastcall.files.render.manifests import Input, load
from lastcall.model.policy import Policy
from lastcall.model.validation import parse

# No hook, and so one finding: prestop-missing, on line 17.
WEB = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        # The shop's front page, café included.
        - name: web
          image: shop/web:1  # pinned
          ports:
            - containerPort: 8080
          readinessProbe:
            httpGet: {path: /readyz, port: 8080}
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector:
    app: web
  ports:
    - port: 80
      targetPort: 8080
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: web
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: web
"""

API_VERSIONS = {
    "BackendConfig": "cloud.google.com/v1",
    "BackendTrafficPolicy": "gateway.envoyproxy.io/v1alpha1",
    "CronJob": "batch/v1",
    "DaemonSet": "apps/v1",
    "Deployment": "apps/v1",
    "DestinationRule": "networking.istio.io/v1",
    "Gateway": "gateway.networking.k8s.io/v1",
    "GCPBackendPolicy": "networking.gke.io/v1",
    "GRPCRoute": "gateway.networking.k8s.io/v1",
    "HTTPProxy": "projectcontour.io/v1",
    "HorizontalPodAutoscaler": "autoscaling/v2",
    "HTTPRoute": "gateway.networking.k8s.io/v1",
    "Ingress": "networking.k8s.io/v1",
    "IngressClass": "networking.k8s.io/v1",
    "Job": "batch/v1",
    "Route": "route.openshift.io/v1",
    "IngressRoute": "traefik.io/v1alpha1",
    "Middleware": "traefik.io/v1alpha1",
    "PodDisruptionBudget": "policy/v1",
    "Rollout": "argoproj.io/v1alpha1",
    "ScaledObject": "keda.sh/v1alpha1",
    "ServiceProfile": "linkerd.io/v1alpha2",
    "StatefulSet": "apps/v1",
    "TargetGroupBinding": "elbv2.k8s.aws/v1beta1",
    "VirtualService": "networking.istio.io/v1",
}
# What ties an object of each kind to the workload.
_TIES = {
    "BackendTrafficPolicy": {"targetRefs": [{"kind": "HTTPRoute", "name": "web"}]},
    "DestinationRule": {"host": "web"},
    "HorizontalPodAutoscaler": {"scaleTargetRef": {"kind": "Deployment", "name": "web"}},
    "Ingress": {"defaultBackend": {"service": {"name": "web"}}},
    "ScaledObject": {"scaleTargetRef": {"name": "web"}},
    "TargetGroupBinding": {"serviceRef": {"name": "web"}},
}


def merged(base, changes):
    """As a JSON merge patch: null removes a field."""
    if not isinstance(changes, dict):
        return changes
    base = base if isinstance(base, dict) else {}
    return {
        key: merged(base.get(key), changes[key]) if key in changes else base[key]
        for key in base | changes
        if changes.get(key, ...) is not None
    }


def neighbour(kind, name="web", **fields):
    base = {"apiVersion": API_VERSIONS.get(kind, "v1"), "kind": kind, "metadata": {"name": name}}
    return merged(base | {"spec": _TIES.get(kind, {})}, fields)


def objects(**changes):
    """WEB with a sleep of 5 s, changed. Each part is a merge patch; `service` and `budget` can be None.

    `hook` is a number of seconds, a shell script, a command, a handler or None. `httpRoute` and
    `virtualService` are one rule that leads to the Service. `peer` is the spec of a second Deployment.
    `mounts` are files by their paths, from a ConfigMap.
    """
    workload, service, budget = yaml.load_all(WEB, yaml.CSafeLoader)
    template = workload["spec"]["template"]
    peer = merged(workload, {"metadata": {"name": "peer"}, "spec": changes.get("peer", {})})
    container = template["spec"]["containers"][0] | _lifecycle(changes.get("hook", 5))
    container["env"] = [
        {"name": name, **({"valueFrom": value} if isinstance(value, dict) else {"value": str(value)})}
        for name, value in changes.get("env", {}).items()
    ]
    mounts = changes.get("mounts", {})
    if mounts:
        container["volumeMounts"] = [
            {"name": "files", "mountPath": path, "subPath": path.rpartition("/")[2]} for path in mounts
        ]
    containers = [merged(container, changes.get("container", {})), *changes.get("sidecars", ())]
    pod = {"containers": containers, "terminationGracePeriodSeconds": changes.get("grace")}
    pod["volumes"] = [{"name": "files", "configMap": {"name": "files"}}] if mounts else None
    metadata = {"annotations": changes.get("podAnnotations")}
    spec = merged(
        workload["spec"], {"template": {"metadata": metadata, "spec": pod | changes.get("pod", {})}}
    )
    kind, annotations = changes.get("kind", "Deployment"), changes.get("annotations")
    found = [
        neighbour(kind, metadata={"annotations": annotations}, spec=merged(spec, changes.get("spec", {}))),
        merged(service, changes.get("service", {})),
        merged(budget, changes.get("budget", {})),
        peer if "peer" in changes else None,
        *(neighbour(**other) for other in changes.get("others", ())),
    ]
    if mounts:
        data = {path.rpartition("/")[2]: text for path, text in mounts.items()}
        found.append(neighbour("ConfigMap", "files", data=data))
    if "httpRoute" in changes:
        rule = {"backendRefs": [{"name": "web"}], **changes["httpRoute"]}
        found.append(neighbour("HTTPRoute", spec={"parentRefs": [{"name": "edge"}], "rules": [rule]}))
    if "virtualService" in changes:
        rule = {"route": [{"destination": {"host": "web"}}], **changes["virtualService"]}
        found.append(neighbour("VirtualService", spec={"http": [rule]}))
    return list(filter(None, found))


def _lifecycle(hook):
    if isinstance(hook, int):
        hook = {"sleep": {"seconds": hook}}
    elif isinstance(hook, str | list):
        hook = {"exec": {"command": ["sh", "-c", hook] if isinstance(hook, str) else hook}}
    return {"lifecycle": {"preStop": hook}} if hook else {}


def text_of(**changes):
    return yaml.dump_all(objects(**changes), Dumper=yaml.CSafeDumper, sort_keys=False)


def loaded(files, version=None):
    """`files` is one file's text or bytes, or several by name."""
    files = files if isinstance(files, dict) else {"web.yaml": files}
    sources = [
        Source(name, data if isinstance(data, bytes) else data.encode()) for name, data in files.items()
    ]
    return load(Input(sources, RenderOptions(kube_version=version)))


def audit(files, profile=None, version=None, evidence=None, history=None):
    manifests, policy = loaded(files, version), parse(Policy, profile or {})
    for inventory, entry in manifests.workloads() if history else ():
        inventory.histories[entry.key] = history
    audits = [audit_workload(*each, policy, evidence) for each in manifests.workloads()]
    return summarize(audits, problems=manifests.problems, not_checked=manifests.not_checked)


def fixes(data, profile=None, version=None):
    policy = parse(Policy, profile or {})
    return fix(loaded(data, version), lambda *_: [policy])


def fixed(data, profile=None, version=None):
    for _, after in fixes(data, profile, version).files:
        return after.data if isinstance(data, bytes) else after.data.decode()
    return data


def rules_of(result):
    return [finding.rule for finding in result.findings]

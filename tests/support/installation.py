"""Install the operator on the test cluster, and make and read its objects."""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path

import yaml

from lastcall.kube.client import ApiError
from lastcall.kube.resources import (
    CONFIG_MAPS,
    DEPLOYMENTS,
    DRILLS,
    EVENTS,
    JOBS,
    LEASES,
    NAMESPACES,
    PODS,
    PROFILES,
    REPLICA_SETS,
    SERVICES,
    Resource,
)
from lastcall.model.options import RUN_LABEL
from tests.support.workloads import deploy, eventually, server_command, service, workload

ROOT = Path(__file__).parents[2]
SYSTEM = "lastcall-system"
DEMO = "lastcall-demo"
OPT_IN = {"lastcall.dev/drill": "allowed"}
QUOTAS = Resource("v1", "ResourceQuota", "resourcequotas")
ROLES = Resource("rbac.authorization.k8s.io/v1", "Role", "roles")
BINDINGS = Resource("rbac.authorization.k8s.io/v1", "RoleBinding", "rolebindings")
ACCOUNTS = Resource("v1", "ServiceAccount", "serviceaccounts")
CRDS = Resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", False)


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def kubectl(*args):
    return run("kubectl", *args)


def install(image):
    """With an overlay that names the image, as docs/operator.md has it."""
    with tempfile.TemporaryDirectory() as folder:
        name, tag = image.rsplit(":", 1)
        overlay = {
            "resources": [os.path.relpath(ROOT / "manifests", folder)],
            "images": [{"name": "lastcall.local/lastcall", "newName": name, "newTag": tag}],
        }
        Path(folder, "kustomization.yaml").write_text(json.dumps(overlay))
        kubectl("apply", "-k", folder)
    kubectl("-n", SYSTEM, "rollout", "status", "deployment/lastcall", "--timeout=180s")


async def kubeconfig_for(kube, namespace, rules, folder):
    await kube.create(ACCOUNTS, namespace, {"metadata": {"name": "tenant"}})
    await kube.create(ROLES, namespace, {"metadata": {"name": "tenant"}, "rules": rules})
    await _bind(kube, namespace, "Role", "tenant", namespace, "tenant")
    return await _kubeconfig_of(kube, namespace, "tenant", folder)


async def _kubeconfig_of(kube, namespace, account, folder):
    granted = await kube.call("POST", ACCOUNTS.path(namespace, account, "token"), {"spec": {}})
    config = yaml.safe_load(await asyncio.to_thread(Path(os.environ["KUBECONFIG"]).read_text))
    config["users"][0]["user"] = {"token": granted["status"]["token"]}
    config["contexts"][0]["context"]["namespace"] = namespace
    (folder / "kubeconfig").write_text(json.dumps(config))
    return str(folder / "kubeconfig")


async def turn_drills_on(kube, namespace, role="driller"):
    await _bind(kube, namespace, "ClusterRole", f"lastcall-{role}", SYSTEM, "lastcall")
    verb, resource, subresource = ("get", PODS, "log") if role == "log-reader" else ("create", JOBS, "")
    await eventually(lambda: operator_may(kube, verb, resource, namespace, subresource))


async def _bind(kube, namespace, kind, role, account_namespace, account):
    binding = {
        "metadata": {"name": role},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": role},
        "subjects": [{"kind": "ServiceAccount", "namespace": account_namespace, "name": account}],
    }
    await kube.create(BINDINGS, namespace, binding)


async def operator_may(
    kube, verb, resource, namespace, subresource="", account=f"{SYSTEM}:lastcall", name=""
):
    attributes = {
        "verb": verb,
        "group": resource.group,
        "resource": resource.plural,
        "subresource": subresource,
        "name": name,
        "namespace": namespace,
    }
    spec = {"user": f"system:serviceaccount:{account}", "resourceAttributes": attributes}
    reviews = Resource("authorization.k8s.io/v1", "SubjectAccessReview", "subjectaccessreviews", False)
    return (await kube.create(reviews, None, {"spec": spec}))["status"]["allowed"]


@asynccontextmanager
async def existing(kube, resource, namespace, body):
    await kube.create(resource, namespace, body)
    try:
        yield
    finally:
        await kube.delete(resource, namespace, body["metadata"]["name"])


def frozen(kube):
    switch = {"metadata": {"name": "lastcall-freeze"}, "data": {"reason": "peak season"}}
    return existing(kube, CONFIG_MAPS, SYSTEM, switch)


def another_namespace(kube, name):
    return existing(kube, NAMESPACES, None, {"metadata": {"name": name}})


@asynccontextmanager
async def served(kube, resource):
    """A CRD that takes any content, for as long as the block lasts."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": resource.api_version.rpartition("/")[2], "served": True, "storage": True}
    spec = {
        "group": resource.group,
        "scope": "Namespaced",
        "names": {"kind": resource.kind, "plural": resource.plural},
        "versions": [version | {"schema": schema}],
    }
    async with existing(
        kube, CRDS, None, {"metadata": {"name": f"{resource.plural}.{resource.group}"}, "spec": spec}
    ):
        await eventually(lambda: found(kube.call("GET", resource.path())))
        yield


async def found(call):
    try:
        return await call
    except ApiError as error:
        if error.status != 404:
            raise
        return None


async def podless(kube, namespace, name="web", annotations=None, **options):
    """A Deployment with a Service. Paused from the start, it never has a pod."""
    body = workload("unused", ["server"], name=name, paused=True, **options)
    body["metadata"]["annotations"] = annotations or {}
    await kube.create(SERVICES, namespace, service(name, name))
    await kube.create(DEPLOYMENTS, namespace, body)


async def demo_workload(kube, namespace, image, fault="none", annotations=OPT_IN, slow=5, **options):
    """Nothing in its manifest shows that it delays its own shutdown, so the audit suspects it."""
    body = workload(
        image, server_command("demo"), env={"FAULT": fault, "SLOW_SECONDS": slow}, **{"replicas": 1} | options
    )
    body["metadata"]["annotations"] = annotations
    await deploy(kube, namespace, body)


async def make(kube, resource, namespace, name, **spec):
    return await kube.create(
        resource, namespace, {"metadata": {"name": name}, "spec": spec}, fieldValidation="Strict"
    )


async def status_when(kube, resource, namespace, name, holds, seconds=120):
    """The first status of the present generation for which `holds` is true."""
    seen = {}

    async def look():
        obj = await kube.get(resource, namespace, name)
        seen["status"] = status = obj["status"]
        return status["observedGeneration"] == obj["metadata"]["generation"] and holds(status) and status

    try:
        return await eventually(look, seconds)
    except TimeoutError:
        raise AssertionError(f"{name} stayed at {str(seen)[:3000]}") from None


async def profile_when(kube, namespace, holds, name="web"):
    return await status_when(kube, PROFILES, namespace, name, holds)


async def drill_when(kube, namespace, name, *phases, reason=None):
    def holds(status):
        return status["phase"] in phases and reason in (None, condition(status, "Ready")["reason"])

    status = await status_when(
        kube, DRILLS, namespace, name, lambda now: holds(now) or now["phase"] == "Finished", 240
    )
    assert holds(status), status["message"]
    return status


async def finished(kube, namespace, name):
    return await drill_when(kube, namespace, name, "Finished")


def condition(status, kind):
    return next((each for each in status.get("conditions", ()) if each["type"] == kind), {})


def severities(status):
    return {finding["rule"]: finding["severity"] for finding in status.get("findings", ())}


async def event_reasons(kube, namespace, name):
    events = await kube.items(EVENTS, namespace, fieldSelector=f"involvedObject.name={name},source=lastcall")
    return sorted(event["reason"] for event in events)


async def restarts(kube, namespace):
    """Of the one Deployment there: each leaves a ReplicaSet."""
    return len(await kube.items(REPLICA_SETS, namespace)) - 1


async def nothing_left(kube, namespace):
    async def look():
        made = [
            await kube.items(kind, namespace, labelSelector=RUN_LABEL)
            for kind in (JOBS, DEPLOYMENTS, SERVICES, PODS)
        ]
        return not any(made)

    await eventually(look)


async def leader(kube):
    return (await kube.get(LEASES, SYSTEM, "lastcall"))["spec"].get("holderIdentity")


async def leaders_metrics(kube):
    """Each series' value, by its name and labels as they are exported."""
    path = f"{PODS.path(SYSTEM, await leader(kube))}:8080/proxy/metrics"
    lines = (await asyncio.to_thread(kubectl, "get", "--raw", path)).splitlines()
    return {line.rpartition(" ")[0]: float(line.rpartition(" ")[2]) for line in lines if line[0] != "#"}


async def operator_restarts(kube):
    pods = await kube.items(PODS, SYSTEM)
    return sum(each["restartCount"] for pod in pods for each in pod["status"].get("containerStatuses", ()))


@asynccontextmanager
async def replicas_stopped(kube):
    """Make room for another operator."""

    async def scale(replicas):
        await kube.patch(DEPLOYMENTS, SYSTEM, "lastcall", {"spec": {"replicas": replicas}})

    async def gone():
        return not await kube.items(PODS, SYSTEM)

    await scale(0)
    try:
        await eventually(gone)
        yield
    finally:
        await scale(2)


class LocalOperator:
    def __init__(self, kubeconfig, image, log):
        self._log = log
        self._env = os.environ | {
            "KUBECONFIG": kubeconfig,
            "LASTCALL_PORT": "0",
            "LASTCALL_DEMO_NAMESPACE": DEMO,
            "LASTCALL_RUNNER": json.dumps({"image": image}),
        }

    async def start(self):
        command = (sys.executable, "-m", "lastcall", "operator")
        self._process = await asyncio.create_subprocess_exec(*command, env=self._env, stderr=self._log)

    async def kill_and_restart(self, kube):
        self._process.kill()
        await self._process.wait()
        # Spare the test the 30 s in which the Lease runs out, which has a test of its own.
        await kube.patch(LEASES, SYSTEM, "lastcall", {"spec": {"holderIdentity": None}})
        await self.start()

    async def stop(self):
        self._process.terminate()
        return await self._process.wait()


@asynccontextmanager
async def local_operator(kube, image, folder):
    with (folder / "operator.log").open("w") as log:
        process = LocalOperator(await _kubeconfig_of(kube, SYSTEM, "lastcall", folder), image, log)
        await process.start()
        try:
            yield process
        finally:
            assert await process.stop() == 0


# Lines of the log: before the Lease, before kopf has the signal, while it starts, and after the first lists.
STEPS_OF_STARTING = ("waiting for the Lease", "leading", "Initial authentication", "workloads")


async def terminated_at(step, kubeconfig, namespace):
    """Start an operator for one namespace, send SIGTERM when it logs the step, and give its exit code."""
    command = (sys.executable, "-m", "lastcall", "operator", "--port", "0", "--watch-namespace", namespace)
    process = await asyncio.create_subprocess_exec(
        *command, env=os.environ | {"KUBECONFIG": kubeconfig}, stderr=asyncio.subprocess.PIPE
    )
    try:
        async with asyncio.timeout(60):
            async for line in process.stderr:
                if step in json.loads(line)["message"]:
                    process.terminate()
                    break
        async with asyncio.timeout(20):
            _, log = await process.communicate()
        assert b"Traceback" not in log, log.decode()
        return process.returncode
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()

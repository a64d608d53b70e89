"""The bundled service as Kubernetes objects, and the settings that both stages drill it with."""

from base64 import b64encode
from dataclasses import dataclass

from lastcall.load.runner.bundle import DEMO_SOURCES, zip_sources
from lastcall.model.base import KubeObject
from lastcall.model.drill import DemoFault

PORT = 8080
# Retries or a breaker would hide drops.
GATEWAY_ENV = {"RETRY_ATTEMPTS": "1", "BREAKER_MAX_FAILURES": "0", "SHUTDOWN_DELAY_SECONDS": "0"}


@dataclass(frozen=True)
class DemoSetup:
    fault: DemoFault
    delay: int = 5
    """How long it serves on after the stop signal, unless its fault says otherwise."""
    pre_stop: int = 0
    replicas: int = 2

    @property
    def grace(self) -> int:
        return self.pre_stop + self.delay + 7

    @property
    def env(self) -> dict[str, str]:
        if self.fault == "exit-at-once":
            return {"FAULT": self.fault}
        return {"FAULT": self.fault, "SHUTDOWN_DELAY_SECONDS": str(self.delay), "DRAIN_TIMEOUT_SECONDS": "6"}


def mount_demo_code(deployment: KubeObject, config_map: str) -> None:
    """Run the demo from a ConfigMap made by `demo_code`, on an image that has only Python."""
    spec = deployment["spec"]["template"]["spec"]
    spec["volumes"] = [{"name": "code", "configMap": {"name": config_map}}]
    (container,) = spec["containers"]
    container["volumeMounts"] = [{"name": "code", "mountPath": "/lastcall", "readOnly": True}]
    container["env"].append({"name": "PYTHONPATH", "value": "/lastcall/demo.zip"})
    container["command"].insert(1, "-S")


def demo_code(name: str) -> KubeObject:
    """A ConfigMap with the demo's code. A rollout makes new pods, so it cannot be sent as the runner's is."""
    code = b64encode(zip_sources(DEMO_SOURCES)).decode()
    return {"metadata": {"name": name}, "immutable": True, "binaryData": {"demo.zip": code}}


def demo_objects(
    name: str, setup: DemoSetup, image: str, env: dict[str, str]
) -> tuple[KubeObject, KubeObject]:
    """A Deployment and its Service."""
    labels = {"lastcall.dev/demo": name}
    container: KubeObject = {
        "name": "demo",
        "image": image,
        "command": ["python3", "-m", "lastcall.demo"],
        "env": [{"name": variable, "value": value} for variable, value in (setup.env | env).items()],
        "ports": [{"name": "http", "containerPort": PORT}],
        "readinessProbe": {
            "httpGet": {"path": "/readyz", "port": "http"},
            "periodSeconds": 1,
            "timeoutSeconds": 5,
        },
    }
    if setup.pre_stop:
        container["lifecycle"] = {"preStop": {"sleep": {"seconds": setup.pre_stop}}}
    deployment = {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name},
        "spec": {
            "replicas": setup.replicas,
            "selector": {"matchLabels": dict(labels)},
            "template": {
                "metadata": {"labels": dict(labels)},
                "spec": {"terminationGracePeriodSeconds": setup.grace, "containers": [container]},
            },
        },
    }
    service = {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": name},
        "spec": {"selector": dict(labels), "ports": [{"name": "http", "port": 80, "targetPort": "http"}]},
    }
    return deployment, service

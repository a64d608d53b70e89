"""Real workers on real brokers, set up rightly and wrongly, with a ledger that lastcall does not read."""

import asyncio
import secrets
import shlex
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from lastcall.kube.resources import CONFIG_MAPS, DEPLOYMENTS, SERVICES
from tests.support.installation import kubectl
from tests.support.workloads import steady, workload

WORKERS = Path(__file__).with_name("workers")
PATTERNS = ["--job-started", r"job (\S+) started", "--job-done", r"job (\S+) done"]
# No grace period here is long enough for it.
ENDLESS = 600
CELERY = "python3 -m celery -A on_celery worker -c 2 -l INFO --without-mingle --without-gossip"
RQ = "rq worker --url redis://broker $QUEUE"
SIDEKIQ = "sidekiq -r /app/on_sidekiq.rb -q $QUEUE -c 2"
DRAMATIQ = "python3 -m dramatiq on_dramatiq --processes 1 --threads 2 --verbose"
RABBITMQ = {"BROKER": "amqp://broker", "ACKS_LATE": "1"}
ANNOTATED = {"lastcall.dev/drill-job-started": PATTERNS[1], "lastcall.dev/drill-job-done": PATTERNS[3]}


def always_busy(*, drops, first=":"):
    """A shell that makes up its own jobs. A shell runs a trap after a command, but in the midst of `wait`."""
    trap, work = ("exit 0", "sleep 3 & wait $!") if drops else ("stop=1", "sleep 3")
    job = f'n=$((n + 1)); id=$(hostname)-$n; echo "job $id started"; {work}; echo "job $id done"'
    return ["sh", "-c", f"trap '{trap}' TERM; {first}\nwhile [ ! $stop ]; do {job}; done"]


async def deploy_busy(kube, namespace, image, name, annotations=ANNOTATED, **script):
    """One such pod with no Service, once it has finished a job."""
    body = workload(image, always_busy(**script), name=name, replicas=1, probe=None)
    body["metadata"]["annotations"] = annotations
    body["spec"]["template"]["spec"]["volumes"] = [{"name": "app", "emptyDir": {}}]
    await kube.create(DEPLOYMENTS, namespace, body)
    await steady(kube, namespace, name=name)
    await asyncio.sleep(3)


@dataclass(frozen=True)
class Setup:
    script: str
    cause: str | None = None
    """None where it is right."""
    ending: str | None = None
    grace: int = 30
    seconds: float = 8
    env: dict = field(default_factory=dict)


def killed(script, ending="killed-at-deadline", **more):
    return Setup(script, "killed-at-deadline", ending, grace=3, seconds=ENDLESS, **more)


SETUPS = {
    "celery-redis": (Setup(f"exec {CELERY}"), killed(f"{CELERY}; true", "signal-not-forwarded")),
    "celery-rabbitmq": (Setup(f"exec {CELERY}", env=RABBITMQ), killed(f"exec {CELERY}", env=RABBITMQ)),
    "rq": (Setup(f"exec {RQ}"), killed(f"exec {RQ}")),
    "sidekiq": (
        Setup(f"exec {SIDEKIQ}"),
        Setup(f"exec {SIDEKIQ} -t 1", "job-repeated", "gave-up", seconds=ENDLESS),
    ),
    "dramatiq": (Setup(f"exec {DRAMATIQ}"), killed(f"exec {DRAMATIQ}")),
    "kafka": (
        Setup("exec python3 on_kafka.py commit"),
        Setup("exec python3 on_kafka.py forget", "job-repeated", "not-acknowledged"),
    ),
    "homemade": (
        Setup("exec python3 homemade.py finish"),
        Setup("exec python3 homemade.py drop", "job-lost", "exited-at-once", seconds=ENDLESS),
    ),
}


def _pod(image, script, name, env, **settings):
    env = {"PYTHONPATH": "/app:/opt/python", "PYTHONDONTWRITEBYTECODE": 1, "C_FORCE_ROOT": 1, **env}
    body = workload(image, ["sh", "-c", script], name=name, env=env, probe=None, **settings)
    pod = body["spec"]["template"]["spec"]
    pod["volumes"][0]["configMap"]["name"], pod["enableServiceLinks"] = "workers", False
    container = pod["containers"][0]
    container["workingDir"] = "/app"
    for variable, path in {
        "POD_IP": "status.podIP",
        "RESTARTED": "metadata.annotations['kubectl.kubernetes.io/restartedAt']",
    }.items():
        container["env"].append({"name": variable, "valueFrom": {"fieldRef": {"fieldPath": path}}})
    return body, container


async def start_broker(kube, namespace, image, kind):
    files = {path.name: path.read_text() for path in WORKERS.iterdir() if path.is_file()}
    await kube.create(CONFIG_MAPS, namespace, {"metadata": {"name": "workers"}, "data": files})
    body, container = _pod(image, f"exec sh broker.sh {kind}", "broker", {}, replicas=1, grace=1)
    port = {"celery-rabbitmq": 5672, "kafka": 9092}.get(kind, 6379)
    container["readinessProbe"] = {"tcpSocket": {"port": port}, "periodSeconds": 1, "failureThreshold": 30}
    ports = [{"name": f"tcp-{each}", "port": each} for each in (6379, 5672, 9092)]
    front = {"metadata": {"name": "broker"}, "spec": {"selector": {"app": "broker"}, "ports": ports}}
    await kube.create(SERVICES, namespace, front)
    await kube.create(DEPLOYMENTS, namespace, body)
    await steady(kube, namespace, name="broker")


class Worker:
    """A Deployment with a queue of its own."""

    def __init__(self, namespace, image, kind, setup, replicas=1):
        self.namespace, self.kind, self.name = (namespace, kind, f"w{secrets.token_hex(3)}")
        env = {"QUEUE": self.name, "SECONDS": setup.seconds, "REDIS_URL": "redis://broker", **setup.env}
        self.body, container = _pod(image, setup.script, self.name, env, grace=setup.grace, replicas=replicas)
        if kind != "rq":
            ready = {"exec": {"command": ["test", "-e", "/tmp/ready"]}}
            container["startupProbe"] = ready | {
                "periodSeconds": 2,
                "timeoutSeconds": 9,
                "failureThreshold": 99,
            }
        self.target = [f"deploy/{self.name}", "-n", namespace]
        self.patterns = PATTERNS if kind in ("homemade", "kafka") else []
        self.enqueue = f"kubectl -n {namespace} exec deploy/broker -- {self.order('127.0.0.1')}"

    def order(self, host):
        return f"redis-cli -h {host} rpush orders '{self.kind} {self.name} {{id}}'"

    async def enqueue_directly(self, kube):
        """The lab's Services can be reached from the tests, at a hundredth of the cost of `kubectl exec`."""
        address = (await kube.get(SERVICES, self.namespace, "broker"))["spec"]["clusterIP"]
        order = f'RPUSH orders "{self.kind} {self.name} {{id}}"'
        script = f"exec 3<>/dev/tcp/{address}/6379 && echo '{order}' >&3 && read -r <&3"
        self.enqueue = shlex.join(["bash", "-c", script])

    async def start(self, kube):
        if self.kind == "kafka":
            await self._redis("rpush", "orders", f"topic {self.name} -")
        await kube.create(DEPLOYMENTS, self.namespace, self.body)
        await steady(kube, self.namespace, name=self.name)
        return self

    async def add_job(self):
        await self._redis("rpush", "orders", f"{self.kind} {self.name} {secrets.token_hex(4)}")

    async def ledger(self):
        started = Counter(await self._redis("lrange", f"{self.name}:started", "0", "-1"))
        done = set(await self._redis("lrange", f"{self.name}:done", "0", "-1"))
        repeated = sum(times > 1 for times in started.values())
        return {
            "started": len(started),
            "done": len(done),
            "lost": len(started.keys() - done),
            "repeated": repeated,
        }

    async def _redis(self, *words):
        command = ["-n", self.namespace, "exec", "deploy/broker", "--", "redis-cli", *words]
        return (await asyncio.to_thread(kubectl, *command)).split()


def counts(result):
    return {name: (result.get("jobs") or {}).get(name) for name in ("started", "done", "lost", "repeated")}

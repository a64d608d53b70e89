"""Servers that know nothing of lastcall, as commands and as workloads on the test cluster."""

import asyncio
import json
import os
import signal
import sys
from pathlib import Path

import httpx

from lastcall.kube.resources import CONFIG_MAPS, INGRESSES, SERVICES, WORKLOADS
from lastcall.objects.fields.paths import dig
from lastcall.stages.cluster.following.workload import unsteadiness

APPS = Path(__file__).with_name("apps")
PORT = 8080
EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}


def server_command(name, apps="/app", port=PORT, host="0.0.0.0"):
    gunicorn = ["gunicorn", "web:wsgi", "--chdir", apps, "--bind", f"{host}:{port}"]
    return {
        "demo": ["python3", "-m", "lastcall.demo"],
        "node": ["node", f"{apps}/server.js"],
        "nginx": ["sh", f"{apps}/nginx.sh"],
        "uvicorn": [
            "uvicorn",
            "--app-dir",
            apps,
            "--host",
            host,
            "--port",
            str(port),
            "--no-access-log",
            "web:asgi",
        ],
        "gunicorn": [*gunicorn, "--threads", "16"],
        "gunicorn-sync": [*gunicorn, "--workers", "6"],
    }[name]


def workload(
    image,
    command,
    *,
    name="web",
    kind="Deployment",
    replicas=2,
    env=None,
    pre_stop=0,
    grace=30,
    probe="/readyz",
    **spec,
):
    container = {
        "name": "web",
        "image": image,
        "command": command,
        "env": [{"name": key, "value": str(value)} for key, value in {"PORT": PORT, **(env or {})}.items()],
        "ports": [{"name": "http", "containerPort": PORT}],
        "volumeMounts": [{"name": "app", "mountPath": "/app"}],
    }
    if probe:
        container["readinessProbe"] = {
            "httpGet": {"path": probe, "port": "http"},
            "periodSeconds": 1,
            "timeoutSeconds": 5,
        }
    if pre_stop:
        hook = (
            {"exec": {"command": pre_stop}}
            if isinstance(pre_stop, list)
            else {"sleep": {"seconds": pre_stop}}
        )
        container["lifecycle"] = {"preStop": hook}
    pod = {
        "terminationGracePeriodSeconds": grace,
        "automountServiceAccountToken": False,
        "containers": [container],
        "volumes": [{"name": "app", "configMap": {"name": f"{name}-app"}}],
    }
    spec |= {
        "selector": {"matchLabels": {"app": name}},
        "template": {"metadata": {"labels": {"app": name}}, "spec": pod},
    }
    if kind != "DaemonSet":
        spec["replicas"] = replicas
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def service(name="web", app="web", port_name="http", **spec):
    ports = [{"name": port_name, "port": 80, "targetPort": "http"}]
    return {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": name},
        "spec": {"selector": {"app": app}, "ports": ports, **spec},
    }


async def eventually(look, seconds=120):
    async with asyncio.timeout(seconds):
        while not (found := await look()):  # noqa: ASYNC110
            await asyncio.sleep(0.2)
    return found


async def deploy(kube, namespace, body, front=None):
    """Make the workload with its files and a Service, and wait until it is ready."""
    name = body["metadata"]["name"]
    files = {path.name: path.read_text() for path in APPS.iterdir() if path.is_file()}
    await kube.create(CONFIG_MAPS, namespace, {"metadata": {"name": f"{name}-app"}, "data": files})
    await kube.create(SERVICES, namespace, front or service(name, name))
    await kube.create(WORKLOADS[body["kind"]], namespace, body)
    await steady(kube, namespace, body["kind"], name)


async def set_env(kube, namespace, name, value="1", kind="Deployment", **container):
    """As `kubectl set env` does."""
    changed = {"name": "web", "env": [{"name": "RELEASE", "value": value}]} | container
    patch = {"spec": {"template": {"spec": {"containers": [changed]}}}}
    await kube.call(
        "PATCH", WORKLOADS[kind].path(namespace, name), patch, "application/strategic-merge-patch+json"
    )


async def steady(kube, namespace, kind="Deployment", name="web"):
    async def look():
        return not unsteadiness(await kube.get(WORKLOADS[kind], namespace, name))

    await eventually(look)


async def expose(kube, namespace):
    """Put the Ingress `shop` in front of the Service `web`. Returns its address."""
    backend = {"service": {"name": "web", "port": {"name": "http"}}}
    rule = {
        "host": f"{namespace}.test",
        "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]},
    }
    await kube.create(INGRESSES, namespace, {"metadata": {"name": "shop"}, "spec": {"rules": [rule]}})

    async def address():
        return dig(await kube.get(INGRESSES, namespace, "shop"), "status", "loadBalancer", "ingress", 0, "ip")

    found = await eventually(address)
    async with httpx.AsyncClient(trust_env=False, headers={"Host": rule["host"]}) as client:

        async def loaded():
            return (await client.get(f"http://{found}/")).is_success

        await eventually(loaded)
    return found


async def start_cli(*args, **options):
    pipes = {
        "stdin": asyncio.subprocess.DEVNULL,
        "stdout": asyncio.subprocess.PIPE,
        "stderr": asyncio.subprocess.PIPE,
    }
    return await asyncio.create_subprocess_exec(
        sys.executable, "-m", "lastcall", *map(str, args), **pipes, **options
    )


async def reach_phase(process, words):
    while words not in (line := (await process.stderr.readline()).decode()):
        assert line, f"it ended before {words!r}: {await process.stdout.read()}"


async def hold_up(pid, seconds):
    os.kill(pid, signal.SIGSTOP)
    await asyncio.sleep(seconds)
    os.kill(pid, signal.SIGCONT)


async def result_of(process):
    stdout, stderr = await process.communicate()
    assert b"Traceback" not in stderr, stderr.decode()
    assert stdout, stderr.decode()
    result = json.loads(stdout)
    assert process.returncode == EXIT_CODES[result["verdict"]]
    assert sum(cause["dropped"] for cause in result["causes"]) in (result["dropped"], 0)
    return result


async def drill(*args, **options):
    return await result_of(await start_cli("drill", "-o", "json", *args, **options))


def story(result):
    """What to read when a verdict is not the expected one."""
    parts = {key: result[key] for key in ("verdict", "reasons", "causes", "notes", "pods")}
    drops = [" ".join(f"{key}={value}" for key, value in drop.items() if value) for drop in result["drops"]]
    return json.dumps(parts | {"drops": drops}, indent=1)


def assert_outcome(result, cause):
    """A pass where `cause` is None; else a fail with that cause first, and 5% unexplained at most."""
    causes = {each["cause"]: each["dropped"] for each in result["causes"]}
    if cause != "closed-idle-connection":
        # Most servers do this, and for GET it is only reported.
        causes.pop("closed-idle-connection", None)
    assert (result["verdict"], next(iter(causes), None)) == ("fail" if cause else "pass", cause), story(
        result
    )
    assert causes.get("unexplained", 0) <= 0.05 * result["dropped"], story(result)

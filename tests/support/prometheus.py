"""A real Prometheus that scrapes the operator's pods, with the rules in manifests/monitoring."""

import asyncio
import json
import socket
from contextlib import asynccontextmanager

import httpx
import yaml

from lastcall.kube.resources import PODS
from tests.support.installation import ROOT, SYSTEM
from tests.support.programs import need
from tests.support.workloads import eventually

MONITORING = ROOT / "manifests/monitoring"
POD_MONITOR, RULES = yaml.safe_load_all((MONITORING / "prometheus.yaml").read_text())
DASHBOARD = json.loads((MONITORING / "grafana-dashboard.json").read_text())


async def _scrape_config(kube):
    """The PodMonitor's targets as they are now. Debian's Prometheus cannot ask Kubernetes for them."""
    (endpoint,) = POD_MONITOR["spec"]["podMetricsEndpoints"]
    selector = ",".join(map("=".join, POD_MONITOR["spec"]["selector"]["matchLabels"].items()))
    targets = [
        {
            "targets": [f"{pod['status']['podIP']}:{port['containerPort']}"],
            "labels": {"namespace": SYSTEM, "pod": pod["metadata"]["name"]},
        }
        for pod in await kube.items(PODS, SYSTEM, labelSelector=selector)
        if "deletionTimestamp" not in pod["metadata"]
        for port in pod["spec"]["containers"][0]["ports"]
        if port["name"] == endpoint["port"]
    ]
    return {"job_name": "lastcall", "honor_labels": endpoint["honorLabels"], "static_configs": targets}


class Prometheus:
    def __init__(self, client):
        self._client = client

    async def get(self, path, **params):
        answer = (await self._client.get(f"/api/v1/{path}", params=params)).json()
        assert answer["status"] == "success", (params, answer)
        return answer["data"]

    async def query(self, expression):
        """Each series' labels and value."""
        found = (await self.get("query", query=expression))["result"]
        return [(each["metric"], float(each["value"][1])) for each in found]

    async def panel(self, title, team=".*", namespace=".*"):
        (panel,) = (each for each in DASHBOARD["panels"] if each["title"] == title)
        (target,) = panel["targets"]
        expression = target["expr"].replace("$team", team).replace("$namespace", namespace)
        return await self.query(expression.replace("$__range", "30d"))

    async def alerts(self):
        """By name, the alerts that fire or only wait for their `for` to go by."""
        rules = [rule for group in (await self.get("rules"))["groups"] for rule in group["rules"]]
        assert not [rule for rule in rules if rule["health"] == "err"]
        return {rule["name"]: rule["alerts"] for rule in rules if rule["alerts"]}


@asynccontextmanager
async def prometheus(kube, folder):
    (folder / "rules.yaml").write_text(json.dumps(RULES["spec"]))
    config = {
        "global": {"scrape_interval": "2s", "evaluation_interval": "2s"},
        "rule_files": ["rules.yaml"],
        "scrape_configs": [await _scrape_config(kube)],
    }
    (folder / "prometheus.yml").write_text(json.dumps(config))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    arguments = ("--config.file=prometheus.yml", "--storage.tsdb.path=data", "--log.level=warn")
    process = await asyncio.create_subprocess_exec(
        need("prometheus"), *arguments, f"--web.listen-address={address}", cwd=folder
    )
    try:
        async with httpx.AsyncClient(base_url=f"http://{address}", trust_env=False, timeout=60) as client:

            async def ready():
                assert process.returncode is None
                try:
                    return (await client.get("/-/ready")).is_success
                except httpx.ConnectError:
                    return False

            await eventually(ready)
            yield Prometheus(client)
    finally:
        if process.returncode is None:
            process.terminate()
        await process.wait()

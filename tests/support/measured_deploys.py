"""Opt a workload in to measured deploys, deploy it, and read what the operator made of that."""

from lastcall.kube.resources import DRILLS
from tests.support.installation import event_reasons, finished
from tests.support.workloads import deploy, eventually, server_command, set_env, workload

OPT_IN = "lastcall.dev/drill-deploys"
NODE = server_command("node")


async def opt_in(kube, namespace, image, name, command=NODE, **options):
    body = workload(image, command, name=name, **options)
    body["metadata"]["annotations"] = {OPT_IN: "allowed"}
    await deploy(kube, namespace, body)


async def rehearsed(kube, namespace, name="web", times=1):
    async def look():
        return (await event_reasons(kube, namespace, name)).count("ReadyToMeasure") >= times

    await eventually(look)


async def measured(kube, namespace, name, kind="Deployment", value="1"):
    """Deploy the workload, and give the result of the drill that the operator makes for that."""
    before = {each["metadata"]["name"] for each in await kube.items(DRILLS, namespace)}
    await set_env(kube, namespace, name, value, kind=kind)

    async def look():
        drills = await kube.items(DRILLS, namespace)
        own = {each["metadata"]["name"] for each in drills if each["spec"]["workload"]["name"] == name}
        return own - before

    (drill,) = await eventually(look)
    status = await finished(kube, namespace, drill)
    assert "result" in status, status["message"]
    return {"causes": [], "drops": []} | status["result"]

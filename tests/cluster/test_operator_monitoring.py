"""The dashboard's queries and the alerts, on a real Prometheus that scrapes the operator."""

import asyncio
import re

import pytest

from lastcall.kube.resources import DEPLOYMENTS
from tests.support.installation import (
    SYSTEM,
    another_namespace,
    frozen,
    kubectl,
    podless,
    replicas_stopped,
    turn_drills_on,
)
from tests.support.job_workers import ANNOTATED, deploy_busy
from tests.support.measured_deploys import OPT_IN, measured, opt_in, rehearsed
from tests.support.prometheus import DASHBOARD, RULES, prometheus
from tests.support.workloads import eventually

ALERTS = {rule["alert"] for group in RULES["spec"]["groups"] for rule in group["rules"]}
NEED_A_BROKEN_OPERATOR = {"LastcallCannotWatch", "LastcallKeepsFailing"}
COST_ALERTS = {"LastcallDeploysLoseTraffic", "LastcallDeploysLoseJobs", "LastcallDeploysGoUnjudged"}


def set_operator_env(*settings):
    kubectl("-n", SYSTEM, "set", "env", "deployment/lastcall", *settings)
    kubectl("-n", SYSTEM, "rollout", "status", "deployment/lastcall", "--timeout=180s")


@pytest.fixture
def by_team_and_workload(operator):
    set_operator_env("LASTCALL_TEAM_LABEL=team", "LASTCALL_WORKLOAD_METRICS=true")
    yield
    set_operator_env("LASTCALL_TEAM_LABEL-", "LASTCALL_WORKLOAD_METRICS-")


async def open_shop(kube, namespace, servers_image, image):
    """Four teams. One deploys cleanly, one loses traffic, one loses jobs, and one gets no verdict."""
    for role in ("driller", "log-reader"):
        await turn_drills_on(kube, namespace, role)
    logs = ANNOTATED | {"lastcall.dev/drill-logs": "allowed"}
    outage = {"strategy": {"type": "Recreate"}, "env": {"START_MS": 8000}}
    await asyncio.gather(
        opt_in(kube, namespace, servers_image, "api", replicas=1, pre_stop=3),
        opt_in(kube, namespace, servers_image, "web", replicas=1, **outage),
        deploy_busy(kube, namespace, image, "mailer", logs | {OPT_IN: "allowed"}, drops=True),
        deploy_busy(kube, namespace, image, "indexer", {OPT_IN: "allowed"}, drops=False),
    )
    for name, team in {"api": "payments", "web": "storefront", "mailer": "mail", "indexer": "search"}.items():
        await kube.patch(DEPLOYMENTS, namespace, name, {"metadata": {"labels": {"team": team}}})
        await rehearsed(kube, namespace, name)


async def raised(server, *names):
    async def look():
        alerts = await server.alerts()
        return alerts.keys() >= set(names) and alerts

    try:
        return await eventually(look)
    except TimeoutError:
        raise AssertionError(f"not raised: {set(names) - (await server.alerts()).keys()}") from None


def by(label, series):
    return {labels[label]: value for labels, value in series}


@pytest.mark.soak
@pytest.mark.timeout(900)
@pytest.mark.usefixtures("lab", "by_team_and_workload")
async def test_every_panel_and_alert_says_what_the_deploys_did(
    kube, namespace, servers_image, image, tmp_path
):
    async with prometheus(kube, tmp_path) as server:
        await open_shop(kube, namespace, servers_image, image)

        async def scraped():
            return await server.panel("Deploys measured", team="search")

        await eventually(scraped)
        assert not (await server.alerts()).keys() & {*COST_ALERTS, "LastcallHasNoLeader"}
        assert not await server.panel("Jobs lost in deploys", namespace=namespace, team="mail")

        # A lost job is long waited for, so the others deploy meanwhile.
        async with asyncio.TaskGroup() as tasks:
            mailing = tasks.create_task(measured(kube, namespace, "mailer"))
            api, web = [await measured(kube, namespace, name) for name in ("api", "web")]
            for release in (1, 2, 3):
                await rehearsed(kube, namespace, "indexer", release)
                indexer = await measured(kube, namespace, "indexer", value=str(release))
                assert indexer["verdict"] == "inconclusive"
        mailer = mailing.result()
        assert [each["verdict"] for each in (api, web, mailer)] == ["pass", "fail", "fail"]
        alerts = await raised(server, *COST_ALERTS)
        assert {name: [each["labels"]["team"] for each in alerts[name]] for name in COST_ALERTS} == {
            "LastcallDeploysLoseTraffic": ["storefront"],
            "LastcallDeploysLoseJobs": ["mail"],
            "LastcallDeploysGoUnjudged": ["search"],
        }
        await check_costs(server, namespace, web["secondsLost"], mailer["jobs"]["lost"])

        await check_the_rest(server, kube, namespace)


async def check_costs(server, namespace, seconds, jobs):
    def about(value):
        """`increase` extrapolates a little beyond the samples."""
        return pytest.approx(value, rel=0.1)

    async def panel(title):
        return await server.panel(title, "payments|storefront|mail|search", namespace)

    async def counted():
        return (await panel("Deploys measured"))[0][1] >= 6

    await eventually(counted)
    totals = {
        "Traffic lost in deploys": seconds,
        "Jobs lost in deploys": jobs,
        "Deploys measured": 6,
        "Deploys that failed": 2,
        "Deploys with no verdict": 3,
    }
    assert {title: (await panel(title))[0][1] for title in totals} == about(totals)
    teams = {"storefront": seconds, "payments": 0, "mail": 0, "search": 0}
    assert by("team", await panel("Traffic lost in the last 7 days, by team")) == about(teams)
    assert next(iter(by("team", await panel("Teams that lost most traffic")))) == "storefront"
    assert by("team", await panel("Jobs lost in the last 7 days, by team")) == about({"mail": jobs})
    verdicts = by("verdict", await panel("Deploys in the last 7 days, by verdict"))
    assert verdicts == about({"pass": 1, "fail": 2, "inconclusive": 3})
    assert by("workload", await panel("Workloads that lost most traffic")) == about({"web": seconds})
    assert by("workload", await panel("Workloads that lost most jobs")) == about({"mailer": jobs})
    assert by("workload", await panel("Workloads that failed their last drill")).keys() == {"web", "mailer"}
    assert "web" in by("workload", await panel("Faults seen in real stops"))


async def check_the_rest(server, kube, namespace):
    """Give each other alert its reason, and each other panel something to show."""
    async with another_namespace(kube, f"{namespace}-b"):
        await podless(kube, f"{namespace}-b", annotations={OPT_IN: "allowed"})
        alerts = await raised(server, "LastcallNotReadyToMeasure", "LastcallFoundErrors")
        for each in DASHBOARD["panels"]:
            assert await server.panel(each["title"]), each["title"]
    for variable in DASHBOARD["templating"]["list"][1:]:
        selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        assert {"mail", namespace} & set(await server.get(f"label/{label}/values", **{"match[]": selector}))
    async with frozen(kube):
        alerts |= await raised(server, "LastcallDrillsStillFrozen")
    async with replicas_stopped(kube):
        alerts |= await raised(server, "LastcallHasNoLeader")
    assert alerts.keys() >= ALERTS - NEED_A_BROKEN_OPERATOR
    for name in ("LastcallWorkloadStopsBadly", "LastcallWorkloadFailedItsDrill"):
        labels = [each["labels"] for each in alerts[name]]
        assert (namespace, "web") in {(each["namespace"], each["workload"]) for each in labels}
    texts = [text for found in alerts.values() for each in found for text in each["annotations"].values()]
    assert not [text for text in texts if "<error" in text or "<no value>" in text]

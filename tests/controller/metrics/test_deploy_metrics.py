from lastcall.controller.metrics.deploys import DeployMetrics
from lastcall.model.jobs import Jobs
from lastcall.objects.inventory.references import Key
from tests.support.results import drill

WEB, API = Key("Deployment", "shop", "web"), Key("Deployment", "shop", "api")


def series(metrics, name):
    samples = (sample for family in metrics.collect() for sample in family.samples if sample.name == name)
    return {"/".join(sample.labels.values()): sample.value for sample in samples}


def test_a_series_starts_at_zero_and_a_teams_total_outlasts_its_workloads():
    metrics = DeployMetrics(by_workload=True)
    for workload in (WEB, API):
        metrics.follow(workload, "storefront")
    assert series(metrics, "lastcall_traffic_lost_seconds_total") == {"storefront": 0}
    metrics.add(WEB, "fail", drill().model_copy(update={"seconds_lost": 1.5, "jobs": Jobs(lost=2)}))
    assert series(metrics, "lastcall_jobs_lost_total") == {"storefront": 2}
    metrics.add(API, "inconclusive", None)
    metrics.follow(WEB, "payments")
    assert series(metrics, "lastcall_traffic_lost_seconds_total") == {"storefront": 1.5, "payments": 0}
    assert (
        series(metrics, "lastcall_workload_deploys_total")["storefront/shop/Deployment/api/inconclusive"] == 1
    )
    for workload in (WEB, API):
        metrics.follow(workload, None)
    assert not any(family.samples for family in metrics.collect())


def test_no_workload_is_named_unless_that_is_on():
    metrics = DeployMetrics(by_workload=False)
    metrics.follow(WEB, "")
    assert {name for each in metrics.collect() for sample in each.samples for name in sample.labels} == {
        "team",
        "verdict",
    }


def test_jobs_add_up_over_deploys_and_one_that_followed_none_adds_nothing():
    metrics = DeployMetrics(by_workload=True)
    metrics.follow(WEB, "storefront")
    for jobs in (Jobs(started=9, done=7, lost=2), None, Jobs(started=4, done=3, lost=1, repeated=1)):
        metrics.add(WEB, "fail", drill().model_copy(update={"jobs": jobs}))
    assert series(metrics, "lastcall_jobs_followed_total") == {"storefront": 13}
    assert series(metrics, "lastcall_jobs_lost_total") == {"storefront": 3}
    assert series(metrics, "lastcall_workload_jobs_lost_total") == {"storefront/shop/Deployment/web": 3}

"""Which objects of a tree of files are compared with each other."""

import yaml

from tests.support.manifests import audit, neighbour, rules_of, text_of

JOB = yaml.dump(neighbour("Job", "migrate", spec={"template": {"metadata": {"labels": {"app": "web"}}}}))
SETTINGS = yaml.dump(neighbour("ConfigMap", "settings"))


def test_a_job_in_another_folder_counts():
    files = {"web/all.yaml": text_of(budget=None, spec={"replicas": 1}), "jobs/migrate.yaml": JOB}
    assert "selector-too-wide" in rules_of(audit(files))


def test_among_examples_only_one_in_the_same_folder_does():
    examples = {"one/all.yaml": text_of(), "one/settings.yaml": SETTINGS, "two/settings.yaml": SETTINGS}
    assert rules_of(audit(examples | {"two/job.yaml": JOB})) == []
    assert set(rules_of(audit(examples | {"one/job.yaml": JOB}))) == {"selector-too-wide"}

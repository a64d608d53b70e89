"""No result quotes what the audit did not judge."""

from importlib import import_module

import pytest
import yaml

from lastcall.model.validation import dump_json
from tests.audit.test_rules import EACH
from tests.support.manifests import WEB, audit, objects, text_of
from tests.support.repositories import write

SECRET = "hunter2"
COMMANDS = {
    "a variable before the server": ["sh", "-c", f"PASS={SECRET} uvicorn app:app; echo done"],
    "an option": ["sh", "-c", f"gunicorn --env KEY={SECRET} app:app | tee log"],
    "an argument of a runner": ["npm", "start", "--", SECRET],
    "after the server": ["sh", "-c", f"java -jar app.jar; echo {SECRET}"],
}


def test_no_rule_quotes_a_comment_or_a_neighbour_on_its_line():
    for _, case in (each.values for each in EACH):
        found = objects(**case)
        for container in found[0]["spec"].get("template", {}).get("spec", {}).get("containers", ()):
            container["env"] = [*container.get("env", ()), {"name": "KEY", "value": SECRET}]
        flow = yaml.dump_all(found, Dumper=yaml.CSafeDumper, default_flow_style=True, width=100)
        commented = text_of(**case).replace(":\n", f":  # {SECRET}\n")
        for text in (flow, commented):
            assert SECRET not in dump_json(audit(text, case.get("profile")))


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_a_command_is_pointed_at_and_not_quoted(command):
    hook = ["sleep", "1", f"--token={SECRET}"]
    text = yaml.dump_all(objects(container={"command": command}, hook=hook), default_flow_style=None)

    result = audit(text)

    assert any(SECRET in text.split("\n")[each.line - 1] for each in result.findings)
    for name in ("text", "json", "sarif", "html", "markdown", "junit", "github"):
        assert SECRET not in import_module(f"lastcall.report.formats.{name}").render(result)


@pytest.mark.parametrize(
    ("files", "quoted"),
    [
        ({"Dockerfile": f"FROM node:26\nCMD npm start -- --password {SECRET}\n"}, "CMD npm …"),
        ({"Dockerfile": f"FROM node:26\nCMD TOKEN={SECRET} npm start\n"}, "CMD …"),
        (
            {
                "Dockerfile": 'FROM python:3\nCOPY run.sh /\nCMD ["/run.sh"]\n',
                "run.sh": f"#!/bin/sh\ngunicorn -e KEY={SECRET} app:app\n",
            },
            "gunicorn …",
        ),
    ],
)
def test_an_images_files_are_quoted_up_to_the_program(files, quoted, tmp_path, monkeypatch, lastcall):
    monkeypatch.chdir(tmp_path)
    write({"k8s.yaml": text_of()} | {f"web/{name}": text for name, text in files.items()})

    printed = lastcall("audit", ".", "-o", "json").stdout

    assert [each["source"] for each in yaml.safe_load(printed)["findings"]] == [quoted]
    assert SECRET not in printed


def test_a_judged_line_is_quoted_whole():
    result = audit(WEB.replace("maxUnavailable: 1", "maxUnavailable: 0"))

    assert [each.source for each in result.findings] == ["  maxUnavailable: 0", "        - name: web"]


@pytest.mark.parametrize(
    "value", [f"*{SECRET}", f"{SECRET}: x", f'"{SECRET}\\q"', f"[{SECRET}", f"%{SECRET}"]
)
def test_broken_yaml_is_not_quoted(value):
    result = audit(f"apiVersion: v1\nkind: Secret\nmetadata: {{name: s}}\nstringData:\n  key: {value}\n")

    assert [each.line for each in result.problems] == [5]
    assert SECRET not in dump_json(result)

"""`lastcall report`, and through it the -o option that all commands share."""

import json
import os
import subprocess
import sys

import pytest
import yaml

from lastcall.cli.options.output import EXIT_CODES, Outputs
from lastcall.model.errors import EnvironmentFailedError, InputError
from lastcall.model.validation import dump_json
from lastcall.report import FORMATS, renderer
from lastcall.report.saved import load_result
from lastcall.report.text.terminal import Terminal
from tests.controller.test_stored import is_within
from tests.support.results import SAVED, audit_saying, large_audit, saved

FAILED, CLEAN = SAVED / "drill-failed.json", SAVED / "drill-clean.json"


def as_resource(**status):
    return {"apiVersion": "lastcall.dev/v1alpha1", "kind": "ResilienceDrill", "status": status}


FINISHED = as_resource(phase="Finished", result=json.loads(FAILED.read_bytes()))


@pytest.fixture
def load(tmp_path):
    def load_content(content):
        (tmp_path / "saved").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_result(str(tmp_path / "saved"))

    return load_content


# These files were written by real runs. Add to them, but never change them: users keep such files.
@pytest.mark.parametrize("path", sorted(SAVED.iterdir()), ids=lambda path: path.name)
def test_a_result_of_any_release_opens_in_every_format(path, tmp_path, capsys):
    result = load_result(str(path))
    Outputs([f"{name}={tmp_path / name}" for name in FORMATS]).write(result)
    assert capsys.readouterr().out == (tmp_path / "text").read_text(encoding="utf-8")
    assert load_result(str(tmp_path / "json")) == result
    assert is_within(json.loads(path.read_bytes()), json.loads((tmp_path / "json").read_bytes()))
    assert all((tmp_path / name).stat().st_size for name in FORMATS)


def test_one_run_prints_one_document_writes_the_others_and_exits_as_the_result(lastcall, tmp_path):
    ran = lastcall("report", "-", "-o", "json", "-o", f"html={tmp_path}/r.html", stdin=FAILED.read_text())
    assert (ran.returncode, ran.stderr) == (EXIT_CODES["fail"], "")
    assert json.loads(ran.stdout)["dropped"] == saved("drill-failed").dropped
    assert (tmp_path / "r.html").read_text(encoding="utf-8").startswith("<!doctype html>")


def test_an_audit_that_missed_input_exits_as_wrong_input(lastcall):
    assert lastcall("report", "-", stdin=dump_json(audit_saying("web"))).returncode == 2


@pytest.mark.parametrize("edit", [{"duration": 1e308}, {"startedAt": "0001-01-01T00:00:00+14:00"}])
def test_a_value_out_of_range_is_wrong_input(lastcall, edit):
    ran = lastcall("report", "-", "-o", "html", stdin=json.dumps(json.loads(FAILED.read_text()) | edit))
    assert (ran.returncode, ran.stderr) == (
        2,
        "error: the result holds a time or a number that is out of range\n",
    )


def test_a_comparison_exits_as_the_later_result(lastcall):
    ran = lastcall("report", FAILED, CLEAN, "-o", "markdown")
    assert ran.returncode == 0
    assert "| Verdict | ❌ fail | ✅ pass |" in ran.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([FAILED, CLEAN, "-o", "sarif"], "choose from html, markdown, text"),
        ([FAILED, SAVED / "load.json"], "a drill result cannot be compared with a load result"),
        ([FAILED, SAVED / "calibration.json"], "cannot be compared with a calibration"),
        ([SAVED / "audit.json", FAILED], "audit result cannot be compared with a drill"),
        (["web", "-n", "shop"], "add --cluster"),
        (["missing.json"], "missing.json: cannot read it"),
    ],
)
def test_wrong_usage_is_named(lastcall, arguments, message):
    ran = lastcall("report", *arguments)
    assert (ran.returncode, ran.stdout) == (2, "")
    assert message in ran.stderr


@pytest.mark.parametrize("name", ["html", "json"])
def test_a_report_never_replaces_its_result(lastcall, tmp_path, name):
    (tmp_path / "r.json").write_bytes(CLEAN.read_bytes())
    assert lastcall("report", "r.json", "-o", f"{name}=./r.json", cwd=tmp_path).returncode == 2
    assert (tmp_path / "r.json").read_bytes() == CLEAN.read_bytes()


@pytest.mark.parametrize(
    "content",
    [
        FAILED.read_text().replace("\n", "\r\n").encode("utf-8-sig"),
        FAILED.read_text().encode("utf-16"),
        json.dumps(json.loads(FAILED.read_bytes()) | {"addedLater": 1}),
        json.dumps(FINISHED),
        json.dumps({"kind": "List", "items": [FINISHED]}),
        "# saved\n---\n" + yaml.safe_dump(FINISHED) + "---\n",
    ],
    ids=["bom-crlf", "utf-16", "later-field", "resource", "list", "yaml"],
)
def test_a_result_reads_the_same_however_it_was_saved(load, content):
    assert load(content) == saved("drill-failed")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not a lastcall result"),
        ("kind: Deployment", "not a lastcall result"),
        ('{"version": "2.1.0", "runs": []}', "it is SARIF"),
        ("a: [", "not valid YAML"),
        (FAILED.read_text()[:300], "not valid JSON"),
        ('{"kind": "drill", "schemaVersion": 2}', "needs a newer lastcall"),
        ('{"kind": "drill", "schemaVersion": 1, "verdict": "fine"}', "verdict: Input should be"),
        (json.dumps({"kind": "List", "items": [FINISHED, FINISHED]}), "holds 2 objects"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_no_result_is_refused(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


@pytest.mark.parametrize("name", [name for name in FORMATS if name != "json"])
def test_a_report_in_another_format_is_refused_with_what_is_wanted(load, name):
    with pytest.raises(InputError, match=r"is not a lastcall result.* saved with -o json$"):
        load(renderer(name).render(saved("audit")))


@pytest.mark.parametrize(
    ("status", "message"),
    [({"phase": "Following"}, "has not finished"), ({"phase": "Finished", "message": "frozen"}, "frozen")],
)
def test_a_drill_without_a_result_gives_no_verdict(load, status, message):
    with pytest.raises(EnvironmentFailedError, match=message):
        load(json.dumps(as_resource(**status)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["yaml"], "choose a format"),
        (["report.html"], "FORMAT"),
        (["json", "html"], "only one format fits on stdout"),
        (["json=-", "html=/dev/stdout"], "only one format fits on stdout"),
        (["json="], "names no file"),
        (["json=a", "html=./a"], "twice"),
        (["json=missing/a"], "No such file"),
        (["json=."], "Is a directory"),
        (["json=" + "a" * 300], "too long"),
    ],
)
def test_a_wrong_output_is_refused_before_the_work_and_leaves_no_file(
    options, message, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        Outputs(options)
    assert list(tmp_path.iterdir()) == []


def test_an_earlier_report_stays_until_there_is_a_new_one(tmp_path):
    (tmp_path / "r").write_text("earlier")
    Outputs([f"json={tmp_path}/r"])
    assert (tmp_path / "r").read_text() == "earlier"


def test_a_file_that_fails_late_costs_no_other_output(tmp_path, capsys):
    (tmp_path / "gone").mkdir()
    outputs = Outputs([f"html={tmp_path}/gone/r", f"json={tmp_path}/r"])
    (tmp_path / "gone").rmdir()
    with pytest.raises(EnvironmentFailedError, match="gone/r"):
        outputs.write(saved("drill-clean"))
    assert load_result(str(tmp_path / "r")) == saved("drill-clean")
    assert "PASS" in capsys.readouterr().out


def test_a_reader_that_leaves_changes_no_exit_code():
    reader, writer = os.pipe()
    os.close(reader)
    ran = subprocess.run(
        [sys.executable, "-m", "lastcall", "report", CLEAN], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (ran.returncode, ran.stderr) == (0, b"")


@pytest.mark.parametrize(
    ("variables", "colour"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)]
)
def test_colour_needs_a_terminal_that_wants_it(variables, colour, monkeypatch, capsys):
    monkeypatch.setattr(os, "environ", variables)
    screen, terminal = os.openpty()
    with os.fdopen(screen), os.fdopen(terminal, "w") as stream:
        assert Terminal.of(stream).colour == colour
    Outputs(None).write(saved("drill-failed"))
    assert "\x1b" not in capsys.readouterr().out


def test_no_run_imports_another_formats_libraries(tmp_path):
    (tmp_path / "r.json").write_text(dump_json(large_audit(1)))
    command = [sys.executable, "-X", "importtime", "-m", "lastcall", "report", tmp_path / "r.json"]
    imported = {
        line.split("|")[-1].strip()
        for line in subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    }
    assert "pydantic" in imported
    assert not imported & {"jinja2", "xml.etree", "rich.live", "aiohttp", "kubernetes"}

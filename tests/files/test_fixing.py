import json
import subprocess

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from lastcall.files.documents import Source
from lastcall.files.rewrite import diff, replace_file
from lastcall.model.errors import EnvironmentFailedError
from tests.support.manifests import WEB, audit, fixed, fixes, objects, rules_of, text_of
from tests.support.programs import need

IMAGE = "          image: shop/web:1  # pinned\n"
HOOK = "            preStop:\n              sleep:\n                seconds: 5\n"
CONTAINERS = "      containers:\n"
GRACE = "      terminationGracePeriodSeconds: 35\n"


def web(lines="", pod=""):
    return WEB.replace(IMAGE, IMAGE + lines).replace(CONTAINERS, pod + CONTAINERS)


FIXED = web("          lifecycle:\n" + HOOK, GRACE)
POST_START = "            # Warm the cache.\n            postStart:\n              exec: {command: [warm]}\n"
SCRIPT = "          command: [sh, -c]\n          args:\n            - |\n              init  # for uvicorn\n"
CHANGES = {
    "plain": (WEB, FIXED),
    "CRLF": (WEB.replace("\n", "\r\n"), FIXED.replace("\n", "\r\n")),
    "BOM": (WEB.encode("utf-8-sig"), FIXED.encode("utf-8-sig")),
    "UTF-16": (WEB.encode("utf-16"), FIXED.encode("utf-16")),
    "no last line end": (WEB.rstrip(), FIXED.rstrip()),
    "an empty lifecycle": (
        web("          lifecycle: {}  # none\n"),
        web("          lifecycle:  # none\n" + HOOK, GRACE),
    ),
    "another hook, with its comment": (
        web("          lifecycle:\n" + POST_START),
        web("          lifecycle:\n" + HOOK + POST_START, GRACE),
    ),
    "numbers that are there": (
        FIXED.replace("seconds: 5", "seconds: 1  # short").replace("35", "60"),
        FIXED.replace("seconds: 5", "seconds: 5  # short").replace("35", "64"),
    ),
    "a script in a block": (
        FIXED.replace(HOOK, f"{HOOK}{SCRIPT}              uvicorn uvicorn_app:app\n"),
        FIXED.replace(HOOK, f"{HOOK}{SCRIPT}              exec uvicorn uvicorn_app:app\n"),
    ),
}
SHARED = {
    "an aliased value": web(
        pod="      terminationGracePeriodSeconds: &t 20\n      activeDeadlineSeconds: *t\n"
    ),
    "a merged hook": web("          <<: *hooks\n", "      x: &hooks {lifecycle: {postStart: {}}}\n"),
    "bytes that are not UTF-8": WEB.encode("latin-1"),
}


@pytest.mark.parametrize(("before", "after"), CHANGES.values(), ids=CHANGES)
def test_only_the_lines_concerned_change(before, after):
    assert fixed(before) == after
    assert fixed(after) == after


@pytest.mark.parametrize("data", SHARED.values(), ids=SHARED)
def test_what_cannot_be_changed_alone_is_left_and_named(data):
    (reason,) = fixes(data).left

    assert fixed(data) == data
    assert "Add a preStop sleep" in reason


@given(st.sampled_from([True, False, None]), st.integers(2, 8), st.integers(20, 120), st.booleans())
def test_every_style_of_yaml_gets_the_same_values(flow, indent, width, sort):
    changes = {"hook": None, "grace": 20, "container": {"command": ["sh", "-c", "cd /a && java -jar a.jar"]}}
    wanted = {"hook": 5, "grace": 25, "container": {"command": ["sh", "-c", "cd /a && exec java -jar a.jar"]}}
    style = {"default_flow_style": flow, "indent": indent, "width": width, "sort_keys": sort}

    after = fixed(yaml.dump_all(objects(**changes), Dumper=yaml.CSafeDumper, **style))

    assert list(yaml.load_all(after, yaml.CSafeLoader)) == objects(**wanted)


@pytest.mark.parametrize("indent", [None, 2, "\t"])
def test_json_stays_json(indent):
    after = fixed(json.dumps({"kind": "List", "items": objects(hook=None)}, indent=indent))
    assert json.loads(after)["items"] == objects(hook=5, grace=35)


def test_what_a_sleeping_container_needs_outlasts_it():
    app = {"name": "php", "image": "php:8-fpm"}
    after = fixed(text_of(hook=None, container={"image": "nginx"}, sidecars=[app]))

    pod = next(yaml.safe_load_all(after))["spec"]["template"]["spec"]
    assert [each["lifecycle"]["preStop"]["sleep"]["seconds"] for each in pod["containers"]] == [5, 10]
    assert (pod["terminationGracePeriodSeconds"], rules_of(audit(after))) == (40, ["drain-disabled"])


def test_an_exempt_workload_is_left_alone():
    text = text_of(hook=None, annotations={"exempt.lastcall.dev/prestop-missing": "It waits by itself."})
    assert fixed(text) == text


@pytest.mark.parametrize(
    "no_sleep",
    [
        {"service": {"spec": {"clusterIP": "None"}}},
        {"annotations": {"exempt.lastcall.dev/prestop-missing": "Ticket 7."}},
    ],
)
def test_exec_is_not_added_where_no_sleep_is(no_sleep):
    text = text_of(hook=None, container={"command": ["sh", "-c", "uvicorn app"]}, **no_sleep)
    assert fixed(text) == text


@pytest.mark.parametrize("text", [WEB, WEB.replace("\n", "\r\n"), "---\n".join([WEB] * 30).rstrip()], ids=len)
def test_patch_takes_the_diff(text, tmp_path):
    before, after = Source("web.yaml", text.encode()), Source("web.yaml", fixed(text).encode())
    (tmp_path / "web.yaml").write_bytes(before.data)

    changes = "".join(diff(before, after)).encode()
    subprocess.run([need("patch"), "-p0", "--binary", "--fuzz=0"], input=changes, cwd=tmp_path, check=True)

    assert (tmp_path / "web.yaml").read_bytes() == after.data != before.data


def test_a_file_is_replaced_through_its_link_with_its_mode(tmp_path):
    file, link = tmp_path / "web.yaml", tmp_path / "link.yaml"
    file.write_bytes(b"old")
    file.chmod(0o640)
    link.symlink_to(file)

    replace_file(Source(str(link), b"old"), Source(str(link), b"new"))

    assert (file.read_bytes(), file.stat().st_mode & 0o777, link.is_symlink()) == (b"new", 0o640, True)
    assert sorted(tmp_path.iterdir()) == [link, file]


def test_a_file_that_changed_meanwhile_is_kept(tmp_path):
    file = tmp_path / "web.yaml"
    file.write_bytes(b"edited")

    with pytest.raises(EnvironmentFailedError, match="has changed"):
        replace_file(Source(str(file), b"old"), Source(str(file), b"new"))

    assert file.read_bytes() == b"edited"

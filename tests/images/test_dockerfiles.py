"""Which Dockerfile builds an image, and what the audit learns from it."""

import json

import pytest

from lastcall.model.errors import InputError
from tests.support.manifests import text_of

IMAGE = "registry.example/shop/web"
SHELL_FORM = "FROM python:3.12-slim\nCMD gunicorn app\n"
SIGNAL, DRAIN = "signal-not-forwarded", "drain-disabled"


def places(result):
    return [(each.rule, f"{each.file}:{each.line}") for each in result.findings]


def skaffold(image=IMAGE, **artifact):
    return json.dumps({"build": {"artifacts": [{"image": image, "context": "app", **artifact}]}})


def compose(**services):
    return json.dumps({"services": services})


MATCHED = {
    "skaffold": {"skaffold.yaml": skaffold()},
    "skaffold, before its default repository": {"skaffold.yaml": skaffold("web")},
    "skaffold, over a folder": {"skaffold.yaml": skaffold(), "web/Dockerfile": "FROM scratch"},
    "compose": {"compose.yaml": compose(web={"image": f"{IMAGE}:${{TAG:-dev}}", "build": "app"})},
    "compose, by the tag and its .env": {
        "ci/.env": f"REPO={IMAGE}\n",
        "ci/docker-compose.yml": compose(
            web={"image": "${REPO}:1", "build": {"context": "../app"}},
            job={"image": "${REPO}:job", "build": "."},
        ),
    },
}
NOT_MATCHED = {
    "a folder of another name": {},
    "skaffold builds it with Jib": {"skaffold.yaml": skaffold(jib={}), "web/Dockerfile": SHELL_FORM},
    "another image of skaffold's": {"skaffold.yaml": skaffold("registry.example/other/web")},
    "compose builds it for development": {
        "compose.yaml": compose(web={"image": IMAGE, "build": {"context": "app", "target": "dev"}})
    },
    "two folders": {"a/web/Dockerfile": SHELL_FORM, "b/web/Dockerfile": SHELL_FORM},
    "two Dockerfiles in the folder": {"web/Dockerfile": SHELL_FORM, "web/Dockerfile.prod": SHELL_FORM},
    "a folder that builds on the image": {"web/Dockerfile": f"FROM {IMAGE}:1\nCMD serve\n"},
    "a dependency's folder": {"node_modules/web/Dockerfile": SHELL_FORM},
    "files that only look like skaffold's and compose's": {
        "skaffold.yaml": "build: {artifacts: [image, {image: [1]}]}\nprofiles: 3\n---\n- a",
        "compose.yaml": "services: {build: {image: 1}, a: [",
    },
}


@pytest.mark.parametrize("files", MATCHED.values(), ids=MATCHED)
def test_a_declared_build_is_read(audit_tree, files):
    assert places(audit_tree({"app/Dockerfile": SHELL_FORM, **files})) == [(SIGNAL, "app/Dockerfile:2")]


@pytest.mark.parametrize("files", NOT_MATCHED.values(), ids=NOT_MATCHED)
def test_a_doubtful_dockerfile_is_not(audit_tree, files):
    result = audit_tree({"app/Dockerfile": SHELL_FORM, **files})

    assert (result.findings, result.problems, result.not_checked) == ([], [], [])


@pytest.mark.parametrize("name", ["web", "pet-shop-web", "pet-shop_web", "petshop_web"])
def test_a_folder_speaks_for_the_image_that_compose_would_name_after_it(audit_tree, name):
    result = audit_tree({"pet-shop/web/Dockerfile": SHELL_FORM}, f"registry.example/{name}:1")

    assert places(result) == [(SIGNAL, "pet-shop/web/Dockerfile:2")]


def test_a_folder_does_not_speak_for_a_well_known_image(audit_tree):
    assert audit_tree({"redis/Dockerfile": SHELL_FORM}, "bitnami/redis:7").findings == []


def test_a_named_dockerfile_finds_its_context_above_it(audit_tree):
    files = {"docker/prod": 'FROM debian\nCOPY bin/ /usr/bin/\nCMD ["go"]', "bin/go": "#!/bin/sh\nserve\n"}

    assert places(audit_tree(files, flags={"dockerfiles": [f"{IMAGE}=docker/prod"]})) == [
        (SIGNAL, "bin/go:2")
    ]


@pytest.mark.parametrize(
    ("value", "says"),
    [
        ("app/Dockerfile", "takes IMAGE=FILE"),
        (f"{IMAGE}=missing", "no such file"),
        ("other=app/Dockerfile", "no container has that image"),
        (f"{IMAGE}=k8s/web.yaml", "k8s/web.yaml: line 1 cannot be read"),
    ],
)
def test_a_wrong_option_is_refused(audit_tree, value, says):
    with pytest.raises(InputError, match=says):
        audit_tree({"app/Dockerfile": SHELL_FORM}, flags={"dockerfiles": [value]})


def test_a_declared_dockerfile_that_is_missing_is_named(audit_tree):
    result = audit_tree({"skaffold.yaml": skaffold()})

    assert [each.message for each in result.not_checked] == [
        f"the image {IMAGE}:1: app/Dockerfile: it is not a file"
    ]


START = "#!/bin/bash\nset -e\n./migrate\ngunicorn app\n"
HAND_OVER = '#!/bin/sh\n./migrate\nexec "$@"\n'
FPM = "[global]\nprocess_control_timeout = 20s\n"
# The Dockerfile, and the one finding with its file and line.
DOCKERFILES = {
    "the JSON form": ('FROM python\nCMD ["gunicorn", "app"]', None),
    "exec in the shell form": ("FROM python\nCMD exec gunicorn app", None),
    "Alpine's shell replaces itself": ("ARG OS=alpine\nFROM python:3-${OS}\nCMD gunicorn app", None),
    "an unknown base that has apk": ("FROM corp/base\nRUN apk add py3\nCMD gunicorn app", None),
    "SHELL is bash": ('FROM python\nSHELL ["/bin/bash", "-c"]\nCMD gunicorn app', None),
    "continued lines": ("FROM python\n\ncmd gunicorn \\\n  # why\n  app", (SIGNAL, "Dockerfile:3")),
    "only the last stage counts": ('FROM node AS build\nCMD npm start\nFROM python\nCMD ["app"]', None),
    "and what it inherits": ('FROM node AS Base\nCMD ["yarn", "start"]\nFROM base', (SIGNAL, "Dockerfile:2")),
    "ENTRYPOINT clears an inherited CMD": (
        'FROM node AS a\nCMD ["npm", "start"]\nFROM a\nENTRYPOINT ["tini", "--"]',
        None,
    ),
    "HEALTHCHECK has a CMD of its own": ('FROM node\nCMD ["app"]\nHEALTHCHECK CMD npm test', None),
    "and so may a here-document": ('FROM node\nCMD ["app"]\nRUN cat <<END\nCMD npm start\nEND\n', None),
    "a copied script": ('FROM python\nWORKDIR /app\nCOPY . .\nCMD ["./start.sh"]', (SIGNAL, "start.sh:4")),
    "one on the PATH, under a new name": (
        'FROM python\nCOPY --chmod=755 start.sh /usr/local/bin/run\nCMD ["run"]',
        (SIGNAL, "start.sh:4"),
    ),
    "one from an earlier stage": (
        'FROM node AS a\nCOPY *.sh /src/\nFROM python\nCOPY --from=a /src /app\nCMD ["sh", "/app/start.sh"]',
        (SIGNAL, "start.sh:4"),
    ),
    "one in a here-document": (
        'FROM python\nCOPY <<"END" /run.sh\n#!/bin/sh\nserve\nEND\nCMD ["/run.sh"]',
        (SIGNAL, "Dockerfile:4"),
    ),
    "a later copy overwrites": (
        'FROM python\nCOPY start.sh /s\nCOPY entry.sh /s\nENTRYPOINT ["/s"]\nCMD ["gunicorn"]',
        None,
    ),
    "a script that hands over to npm": (
        'FROM node\nCOPY entry.sh /\nENTRYPOINT ["/entry.sh"]\nCMD ["npm", "start"]',
        (SIGNAL, "Dockerfile:4"),
    ),
    "nginx from a package": ('FROM debian:12\nCMD ["nginx"]', (DRAIN, "Dockerfile:2")),
    "with its signal, by number": ('FROM debian:12\nSTOPSIGNAL 3\nCMD ["nginx"]', None),
    "on a base that was not read": ('FROM corp/base\nCMD ["nginx"]', None),
    "nginx's image with the wrong signal": ("FROM nginx\nSTOPSIGNAL SIGTERM", (DRAIN, "Dockerfile:2")),
    "gunicorn inherits nginx's signal": ('FROM nginx\nCMD ["gunicorn", "app"]', (DRAIN, "Dockerfile:2")),
    "a variable": ("FROM corp/java\nENV A=1 \\\n  SERVER_SHUTDOWN=immediate", (DRAIN, "Dockerfile:2")),
    "php-fpm with a copied setting": ("FROM php:8-fpm\nCOPY fpm.conf $PHP_INI_DIR/../php-fpm.d/", None),
    "php-fpm with the setting from RUN": ("FROM php:8-fpm\nRUN echo process_control_timeout=9 >>x", None),
}


@pytest.mark.parametrize(("dockerfile", "finding"), DOCKERFILES.values(), ids=DOCKERFILES)
def test_what_a_dockerfile_shows(audit_tree, dockerfile, finding):
    files = {"Dockerfile": dockerfile, "start.sh": START, "entry.sh": HAND_OVER, "fpm.conf": FPM}

    result = audit_tree({f"web/{name}": text for name, text in files.items()})

    assert (places(result), result.not_checked) == (
        [(finding[0], f"web/{finding[1]}")] if finding else [],
        [],
    )


@pytest.mark.parametrize(
    ("container", "found"),
    [({}, False), ({"args": ["npm", "start"]}, True), ({"command": ["tini"], "args": ["node"]}, False)],
)
def test_args_replace_cmd_and_command_replaces_both(audit_tree, container, found):
    dockerfile = 'FROM node\nCOPY entry.sh /\nENTRYPOINT ["/entry.sh"]\nCMD ["node"]'

    result = audit_tree({"web/Dockerfile": dockerfile, "web/entry.sh": HAND_OVER}, **container)

    assert [each.file for each in result.findings] == ["k8s/web.yaml"] * found


def test_the_target_and_arguments_of_a_build_count(audit_tree):
    dockerfile = 'ARG OS=alpine\nFROM python:$OS AS web\nCMD gunicorn app\nFROM web\nCMD ["app"]'
    config = skaffold(docker={"dockerfile": "prod", "target": "web", "buildArgs": {"OS": "slim"}})

    assert places(audit_tree({"skaffold.yaml": config, "app/prod": dockerfile})) == [(SIGNAL, "app/prod:3")]


def test_springs_packed_settings_are_read(audit_tree):
    files = {
        "web/Dockerfile": "FROM corp/java",
        "web/src/main/resources/application.yml": "server:\n shutdown: immediate",
    }

    assert places(audit_tree(files)) == [(DRAIN, "web/src/main/resources/application.yml:2")]


def test_no_file_outside_the_repository_is_read(audit_tree, tmp_path, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "start.sh"
    outside.write_text(START)
    (tmp_path / "web").mkdir()
    (tmp_path / "web/start.sh").symlink_to(outside)

    result = audit_tree({"web/Dockerfile": 'FROM python\nCOPY start.sh /\nCMD ["/start.sh"]'})

    assert (result.findings, [each.rule for each in result.unknowns]) == ([], [SIGNAL])


def test_the_command_shows_the_line_of_a_dockerfile_saved_on_windows(lastcall, tmp_path):
    (tmp_path / "web.yaml").write_text(text_of())
    (tmp_path / "Dockerfile").write_bytes(SHELL_FORM.replace("\n", "\r\n").encode("utf-8-sig"))

    done = lastcall("audit", "web.yaml", "--dockerfile", "shop/web=Dockerfile", cwd=tmp_path)

    assert "--> Dockerfile:2\n   |\n 2 | CMD gunicorn …\n" in done.stdout

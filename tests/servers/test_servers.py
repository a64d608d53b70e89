"""Recognising servers, and the part of a remedy that a manifest can make."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lastcall.objects.containers import shell
from lastcall.objects.containers.container import Container
from lastcall.servers import (
    SERVERS,
    Remedy,
    drain_limit,
    recognise,
    recognise_command,
    recognise_header,
    settings_patch,
    signal_hook,
)
from tests.servers.real_servers import COMMANDS
from tests.servers.real_workers import WORKERS
from tests.support.manifests import audit, text_of


def name_of(server):
    return server and server.name


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("/usr/sbin/nginx -g 'daemon off;'", "nginx"),
        ("sh -c 'envsubst <nginx >conf && exec php-fpm8.2 -F'", "php-fpm"),
        ("tini -g -- python3 -u -m uvicorn app:app", "uvicorn"),
        ("gunicorn -k uvicorn.workers.UvicornWorker app:app", "gunicorn"),
        ("env RAILS_ENV=production bundle exec puma", "Puma"),
        ("./wait-for-it.sh db:5432 -- npm start", "Node"),
        ("java -cp . org.springframework.boot.loader.launch.JarLauncher", "Spring Boot"),
        ("java -jar app.jar --spring.profiles.active=prod", "Spring Boot"),
        ("/usr/local/tomcat/bin/catalina.sh run", "Tomcat"),
        ("python3 -m celery --app shop.tasks worker -l INFO", "Celery"),
        ("airflow celery worker", "Celery"),
        ("celery -A worker beat", None),
        ("celery flower", None),
        ("bundle exec bin/sidekiq -q mail", "Sidekiq"),
        ("rq worker-pool high low", "RQ"),
        ("python -u /app/manage.py rqworker default", "RQ"),
        ("rq info", None),
        ("uv run dramatiq shop.tasks", "Dramatiq"),
        ("php -d memory_limit=1G /var/www/artisan queue:work redis", "Laravel queue"),
        ("php artisan horizon", "Laravel Horizon"),
        ("php artisan horizon:terminate", None),
        ("java -jar app.jar", None),
        ("./exporter --scrape nginx", None),
        ("python -m", None),
    ],
)
def test_a_command_names_its_server(command, name):
    assert name_of(recognise_command(shlex.split(command))) == name


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        ({"image": "mirror.example:5000/library/php:8.3-fpm-alpine"}, "php-fpm"),
        ({"image": "php:8.3-apache@sha256:0"}, "Apache httpd"),
        ({"image": "bitnami/haproxy"}, "HAProxy"),
        ({"image": "registry.k8s.io/ingress-nginx/controller:v1.12.0"}, "ingress-nginx"),
        ({"image": "nginx", "command": ["gunicorn"]}, "gunicorn"),
        ({"image": "shop/web", "env": [{"name": "ASPNETCORE_URLS"}]}, ".NET"),
        ({"image": "nginx/nginx-prometheus-exporter"}, None),
        ({"image": "php:8.3-fpm", "args": ["php", "artisan", "schedule:work"]}, None),
    ],
)
def test_a_container_names_its_server(spec, name):
    assert name_of(recognise(spec)) == name


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("nginx/1.27.0", "nginx"),
        ("Apache/2.4.62 (Debian)", "Apache httpd"),
        ("Apache-Coyote/1.1", "Tomcat"),
        ("envoy", None),
        ("", None),
    ],
)
def test_a_header_names_its_server(header, name):
    assert name_of(recognise_header(header)) == name


def test_each_server_that_is_marked_as_drilled_has_a_soak_test():
    assert {name for name, server in SERVERS.items() if server.drilled} == {*COMMANDS, *WORKERS}


ARGS = "GUNICORN_CMD_ARGS"


@pytest.mark.parametrize(
    ("spec", "patch"),
    [
        ({"command": ["gunicorn"], "args": ["app"]}, {"args": ["app", "--keep-alive", "0"]}),
        ({"command": ["gunicorn"], "args": ["app", "--keep-alive", "0"]}, {}),
        (
            {"command": ["sh", "-c", "exec /bin/gunicorn app"]},
            {"env": [{"name": ARGS, "value": "--keep-alive 0"}]},
        ),
        (
            {"command": ["sh", "-c", "exec /bin/gunicorn"]},
            {"env": [{"name": ARGS, "value": "--keep-alive 0"}]},
        ),
        (
            {"env": [{"name": ARGS, "value": "-b :80"}]},
            {"env": [{"name": ARGS, "value": "-b :80 --keep-alive 0"}]},
        ),
        ({"env": [{"name": ARGS, "value": "-b :80 --keep-alive 0"}]}, {}),
        ({"env": [{"name": ARGS, "valueFrom": {"secretKeyRef": {}}}]}, {}),
        ({"command": ["gunicorn", "-k", "uvicorn.workers.UvicornWorker"]}, {}),
    ],
)
def test_gunicorns_flag_goes_where_gunicorn_reads_it(spec, patch):
    container = Container.alone(spec)

    assert settings_patch(SERVERS["gunicorn"].remedy_for(container), container) == patch


@pytest.mark.parametrize(
    ("script", "patched"),
    [
        ("exec sidekiq -t 1", "exec sidekiq -t 1 --timeout 30"),
        ("cd /app\nbundle exec sidekiq -q $QUEUE\n", "cd /app\nbundle exec sidekiq -q $QUEUE --timeout 30\n"),
        ("exec sidekiq --timeout 30", None),
        ("sidekiq -t 1; echo done", None),
        ("exec sidekiq -t 1 # no more", None),
    ],
)
def test_a_workers_flags_go_at_the_end_of_its_script_or_nowhere(script, patched):
    container = Container.alone({"command": ["sh", "-c"], "args": [script]})

    patch = settings_patch(Remedy(flags=SERVERS["Sidekiq"].drain_flags(30)), container)

    assert patch == ({"args": [patched]} if patched else {})
    if patched:
        assert drain_limit(Container.alone({"command": ["sh", "-c"], **patch})).value == 30


@pytest.mark.parametrize("name", ["nginx", "Apache httpd", "HAProxy"])
def test_the_audit_takes_a_signal_hook_as_a_sleep_that_mends_the_signal(name):
    server = SERVERS[name]
    container = {"image": "debian", "command": [{"Apache httpd": "httpd"}.get(name, name.lower())]}

    before = audit(text_of(container=container))
    after = audit(text_of(container=container, hook=signal_hook(server.remedy.stop_signal, 5)))

    assert [each.rule for each in before.findings] == ["drain-disabled"]
    assert (after.findings, after.unknowns) == ([], [])


PIECES = "exec|sh -c|tini|env -u|--|trap|wait|case $1 in|a)|;;|esac|if|"
PIECES += 'then|fi|&&|&|;|(|)|{|}|<<E|E|>|"$@"|\'|"|$(|`|é|\n|\\'


@given(st.lists(st.sampled_from(PIECES.split("|")), max_size=12).map(" ".join))
def test_any_script_gets_an_answer(script):
    result = audit(text_of(container={"command": ["sh", "-c", script]}, hook=["sh", "-c", script]))

    assert result.problems == []


def test_a_deeply_nested_script_is_not_read():
    assert shell.parse("( " * 5000 + "a" + " )" * 5000) is None


def test_a_script_that_starts_itself_is_followed_only_so_far():
    mounts = {"/s.sh": 'exec /s.sh "$@" "$@" "$@" "$@"'}

    assert audit(text_of(container={"command": ["/s.sh", "a"]}, mounts=mounts)).findings == []


@pytest.mark.parametrize(("value", "is_set"), [(None, True), ("exec:warm-up", False)])
def test_uwsgis_remedy_does_not_replace_a_hook_of_the_users(value, is_set):
    env = [{"name": "UWSGI_HOOK_MASTER_START", "value": value}] if value else []
    container = Container.alone({"command": ["uwsgi"], "env": env})
    assert bool(SERVERS["uWSGI"].remedy_for(container).variables) == is_set

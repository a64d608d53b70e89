"""Settings that a build packs into the image, or that depend on what it installs."""

import pytest

QUARKUS = 'FROM eclipse-temurin:25\nCOPY config/ /app/config/\nCMD ["java", "-jar", "/app/quarkus-run.jar"]\n'
PACKED, BESIDE = "web/src/main/resources/application.properties", "web/config/application.properties"
TIMEOUT, DELAY = "quarkus.shutdown.timeout=9\n", "quarkus.shutdown.delay=8s\n"
ENABLED = "quarkus.shutdown.delay-enabled=true\n"
NO_HOOK = {"lifecycle": None}


def answers(result):
    return [each.rule for each in result.findings], [each.rule for each in result.unknowns]


@pytest.mark.parametrize(
    ("files", "workdir", "findings", "is_unknown"),
    [
        ({PACKED: "quarkus.http.port=8080\n" + DELAY + ENABLED}, "/", ["drain-disabled"], False),
        ({PACKED: TIMEOUT + DELAY + ENABLED}, "/", [], False),
        ({PACKED: TIMEOUT + DELAY}, "/", ["prestop-missing"], False),
        ({PACKED: ENABLED, BESIDE: TIMEOUT + DELAY}, "/app", [], False),
        ({PACKED: ENABLED, BESIDE: TIMEOUT + DELAY}, "/", [], True),
        ({BESIDE: TIMEOUT + DELAY + ENABLED}, "/app", [], True),
    ],
    ids=["no timeout", "all", "no switch", "config/", "config/ elsewhere", "a switch that may come too late"],
)
def test_quarkus(audit_tree, files, workdir, findings, is_unknown):
    result = audit_tree({"web/Dockerfile": QUARKUS, **files}, workingDir=workdir, **NO_HOOK)

    assert (answers(result)[0], bool(result.unknowns)) == (findings, is_unknown)


POM = "<parent><artifactId>spring-boot-starter-parent</artifactId>\n<version>{}</version></parent>"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"web/pom.xml": POM.format("3.3.5")}, (["drain-disabled"], [])),
        (
            {"web/build.gradle.kts": 'id("org.springframework.boot") version "2.7.18"'},
            (["drain-disabled"], []),
        ),
        ({"web/pom.xml": POM.format("3.3.5"), PACKED: "server.shutdown=graceful"}, ([], [])),
        ({"web/pom.xml": POM.format("3.10.0")}, ([], [])),
        ({"web/pom.xml": POM.format("${boot}")}, ([], ["drain-disabled"])),
    ],
)
def test_spring_boots_default_depends_on_its_version(audit_tree, files, expected):
    dockerfile = 'FROM eclipse-temurin:25\nCMD ["java", "-jar", "app.jar"]\n'

    result = audit_tree({"web/Dockerfile": dockerfile, PACKED: "spring.application.name=web", **files})

    assert answers(result) == expected


@pytest.mark.parametrize(
    ("step", "findings"),
    [
        ("RUN docker-php-ext-install -j$(nproc) pdo_mysql", ["drain-disabled"]),
        ("RUN docker-php-ext-install pdo_mysql pcntl", []),
        ("RUN install-php-extensions $EXTENSIONS", []),
        ("RUN ./setup.sh", []),
    ],
)
def test_laravels_worker_needs_pcntl(audit_tree, step, findings):
    dockerfile = f'FROM php:8.4-cli\n{step}\nCMD ["php", "artisan", "queue:work"]\n'

    assert answers(audit_tree({"web/Dockerfile": dockerfile}))[0] == findings

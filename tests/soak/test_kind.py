"""The real kind, with no engine or a stand-in for Docker. It takes our arguments, but makes no cluster."""

import os
from pathlib import Path

import pytest

from lastcall.ci.kind import Kind
from lastcall.model.errors import EnvironmentFailedError
from tests.support.programs import built_with_go, need

pytestmark = [pytest.mark.soak, pytest.mark.timeout(900)]
ROOT = Path(__file__).parents[2]
# Like Docker with the containerd store, whose archives can be imported only if they hold one platform.
DOCKER = """#!/bin/sh
case "$*" in
  -v) echo "Docker version 29.0.0" ;;
  info*) echo '{"CgroupVersion": "2", "MemoryLimit": true, "PidsLimit": true, "CPUShares": true}' ;;
  version*) echo linux/arm64 ;;
  ps*kind.cluster=running*) echo running-control-plane ;;
  ps*) ;;
  "image inspect"*) echo sha256:1 ;;
  "inspect --type=image"*) ;;
  "inspect --format"*) echo control-plane ;;
  "save -o"*) echo "all platforms" >"$3" ;;
  "save --platform"*) echo "${2#*=}" >"${3#*=}" ;;
  *"containerd config dump")
    printf 'version = 2\\n[plugins."io.containerd.grpc.v1.cri".containerd]\\nsnapshotter = "x"\\n' ;;
  *"images import"*)
    read -r content; echo "$content" >>"$FOLDER/imported"; [ "$content" != "all platforms" ] ;;
  *) exit 1 ;;
esac
"""


@pytest.fixture
def environment(tmp_path, monkeypatch):
    """PATH holds kind and no engine."""
    (programs := tmp_path / "bin").mkdir()
    (programs / "kind").symlink_to(built_with_go("kind"))
    (programs / "kubectl").symlink_to(need("kubectl"))
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")
    return {"PATH": str(programs), "HOME": str(tmp_path), "FOLDER": str(tmp_path)}


@pytest.fixture
def stand_in(environment, tmp_path):
    (tmp_path / "bin/docker").write_text(DOCKER)
    (tmp_path / "bin/docker").chmod(0o755)
    return environment


@pytest.mark.parametrize("docker", ["not installed", "not running"])
def test_a_user_without_docker_is_told_once_what_to_do(lastcall, environment, tmp_path, docker):
    if docker == "not running":
        (tmp_path / "bin/docker").symlink_to(need("docker"))
        environment["DOCKER_HOST"] = f"unix://{tmp_path}/no-engine"
    ran = lastcall("ci", "--manifests", ROOT / "examples/ci/fixed.yaml", cwd=tmp_path, env=environment)
    assert (ran.returncode, ran.stderr.count("ERROR: failed to")) == (3, 1), ran.stderr
    assert ran.stderr.endswith("start it, or name a cluster that you have with --context\n")


@pytest.mark.parametrize(("role", "is_valid"), [("control-plane", True), ("leader", False)])
async def test_kind_takes_our_arguments_and_configuration(stand_in, tmp_path, capfd, role, is_valid):
    config = tmp_path / "kind.yaml"
    config.write_text((ROOT / "manifests/kind.yaml").read_text().replace("control-plane", role))
    kind, kubeconfig = Kind("lastcall-ci-1", stand_in), str(tmp_path / "kubeconfig")
    await kind.require_engine()
    with pytest.raises(EnvironmentFailedError, match="could not create"):
        await kind.create(kubeconfig, str(config))
    await kind.delete(kubeconfig)
    said = capfd.readouterr().err
    assert ('Creating cluster "lastcall-ci-1"' in said) == is_valid, said
    assert 'Deleting cluster "lastcall-ci-1"' in said


async def test_an_image_of_many_platforms_is_loaded_for_the_engines_own(stand_in, tmp_path):
    await Kind("running", stand_in).load("redis:8")
    assert (tmp_path / "imported").read_text().splitlines() == ["all platforms", "linux/arm64"]

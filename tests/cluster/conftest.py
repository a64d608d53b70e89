import os
import secrets

import pytest

from lastcall.kube.client import connect
from lastcall.kube.resources import NAMESPACES
from tests.support.installation import ROOT, install, kubeconfig_for, kubectl


@pytest.fixture(scope="session", autouse=True)
def own_cluster():
    if "LASTCALL_TEST_KUBECONFIG" not in os.environ:
        pytest.exit("the cluster tests need a cluster of their own: run `make e2e`", returncode=2)


@pytest.fixture(scope="session")
def image():
    return os.environ.get("LASTCALL_TEST_IMAGE", "lastcall.local/lastcall:dev")


@pytest.fixture(scope="session")
def servers_image():
    return os.environ.get("LASTCALL_TEST_SERVERS_IMAGE", "lab.local/servers:1")


@pytest.fixture
async def kube():
    async with connect() as client:
        yield client


@pytest.fixture
async def namespace(kube):
    name = f"test-{secrets.token_hex(3)}"
    await kube.create(NAMESPACES, None, {"metadata": {"name": name}})
    yield name
    await kube.delete(NAMESPACES, None, name)


@pytest.fixture
async def lab(kube):
    """It has an Ingress controller, and its API server can reach the tests' loopback. kind has neither."""
    if (await kube.call("GET", "/api/v1/nodes"))["items"][0]["metadata"]["name"] != "lab":
        pytest.skip("needs the cluster of scripts/lab")


@pytest.fixture
def here(namespace):
    return ["-n", namespace, "--yes"]


@pytest.fixture(scope="session")
def crds():
    names = kubectl("apply", "-k", ROOT / "crds", "-o", "name").split()
    kubectl("wait", "--for=condition=Established", *names)


@pytest.fixture(scope="session")
def operator(crds, image):
    """The kustomize install, as pods under their own rights. It lasts as long as the cluster."""
    install(image)


@pytest.fixture
async def tenant(operator, kube, namespace, tmp_path):
    """A user who may only create our objects, in one namespace."""
    rules = [{"apiGroups": ["lastcall.dev"], "resources": ["*"], "verbs": ["create"]}]
    async with connect(await kubeconfig_for(kube, namespace, rules, tmp_path)) as client:
        yield client

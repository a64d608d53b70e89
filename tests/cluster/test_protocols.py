"""For each protocol, a real server that stops in order passes, and one that is cut fails."""

import pytest

from tests.support.protocol_servers import CAUSES, SERVERS, server_for
from tests.support.workloads import PORT, assert_outcome, deploy, drill, service, workload

APP_PROTOCOLS = {"grpc": "grpc", "http2": "kubernetes.io/h2c", "websocket": "kubernetes.io/ws"}
IN_CI = {("grpc", "cut")}


@pytest.mark.parametrize(
    ("protocol", "stop"),
    [
        pytest.param(protocol, stop, marks=() if (protocol, stop) in IN_CI else pytest.mark.soak)
        for protocol in SERVERS
        for stop in CAUSES
    ],
)
async def test_verdict_and_cause(kube, namespace, image, servers_image, protocol, stop):
    body = workload(
        servers_image if protocol in ("grpc", "http2") else image,
        SERVERS[server_for(protocol, stop)],
        env={"HOST": "0.0.0.0", "STOP": stop},
        pre_stop=3,
        probe=None,
    )
    container = body["spec"]["template"]["spec"]["containers"][0]
    container["readinessProbe"] = {"tcpSocket": {"port": PORT}, "periodSeconds": 1}
    front = service()
    if protocol in APP_PROTOCOLS:
        front["spec"]["ports"][0]["appProtocol"] = APP_PROTOCOLS[protocol]
    await deploy(kube, namespace, body, front)

    named = [] if protocol in APP_PROTOCOLS else ["--protocol", protocol]
    assert_outcome(await drill("deploy/web", "-n", namespace, "--yes", *named), CAUSES[stop])

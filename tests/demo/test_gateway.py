import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from lastcall.drill.running.process import free_port
from tests.support.demo import reply, running_demo, scripted_server, wait_for

CLOSE = {"Connection": "close"}


@pytest.fixture
def upstream():
    with scripted_server() as server:
        yield server


@pytest.fixture(scope="module")
def endpoints(tmp_path_factory):
    return tmp_path_factory.mktemp("service") / "endpoints"


@pytest.fixture(scope="module")
def shared_gateway(endpoints):
    dead_proxy = f"http://127.0.0.1:{free_port()}"
    with running_demo(
        UPSTREAM_URL="http://demo/api/",
        UPSTREAM_ENDPOINTS_FILE=endpoints,
        UPSTREAM_TIMEOUT_SECONDS=60,
        HTTP_PROXY=dead_proxy,
        NO_PROXY="",
        no_proxy="",
    ) as demo:
        yield demo


@pytest.fixture
def gateway(shared_gateway, endpoints, upstream):
    endpoints.write_text(f"{upstream.address}\n")
    return shared_gateway


def test_it_forwards_all_but_its_health_routes_and_keeps_no_cookies(gateway, upstream):
    upstream.answer = lambda head: reply(404, b'{"a":1}', "Set-Cookie: user=ann\r\n")
    got = gateway.client.post("/a%20b/c?q=1", content=b"hello", headers=CLOSE | {"X-Id": "7"})
    gateway.client.cookies.clear()
    assert (got.status_code, got.content, got.headers["set-cookie"]) == (404, b'{"a":1}', "user=ann")
    assert [gateway.client.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]
    gateway.client.get("/", headers=CLOSE)
    (_, first), (_, second) = upstream.requests
    assert first.startswith("POST /api/a%20b/c?q=1 HTTP/1.1")
    assert "x-id: 7" in first
    assert first.endswith("hello")
    assert "cookie" not in second.lower()


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (reply(500), "received-status=500"),
        (b"", "error=connection_terminated"),
        (reply(body=b"{...}")[:-2], "error=http_response_incomplete"),
    ],
)
def test_a_failure_is_a_502_that_names_it_and_is_not_retried(gateway, upstream, answer, reason):
    upstream.answer = lambda head: answer
    got = gateway.client.get("/", headers=CLOSE)
    assert (got.status_code, got.headers["proxy-status"]) == (502, f"lastcall-demo; {reason}")
    assert got.json()["upstream"] == reason
    assert len(upstream.requests) == 1


@pytest.mark.parametrize("listed", [True, False])
def test_a_closed_port_and_an_empty_service_both_refuse(gateway, endpoints, listed):
    endpoints.write_text(f"127.0.0.1:{free_port()}\n" if listed else "")
    assert gateway.client.get("/", headers=CLOSE).headers["proxy-status"].endswith("=connection_refused")


def test_the_lanes_stay_apart(upstream):
    with running_demo(UPSTREAM_URL=upstream.url) as gateway:
        for headers in [{}, CLOSE] * 8:
            gateway.client.get("/", headers=headers)
    reused, fresh = ({port for port, _ in upstream.requests[lane::2]} for lane in (0, 1))
    assert len(reused) < len(fresh) == 8
    assert not reused & fresh


def test_no_request_waits_for_the_pool(gateway, upstream):
    everyone = threading.Barrier(120, timeout=30)
    upstream.answer = lambda head: reply(headers=f"X-Place: {everyone.wait()}\r\nConnection: close\r\n")
    replies = [gateway.begin("/") for _ in range(everyone.parties)]
    for one in replies:
        with one:
            assert one.readline().startswith(b"HTTP/1.1 200")


def test_a_hang_times_out_but_slow_gets_longer(upstream):
    timed_out = threading.Event()
    upstream.answer = lambda head: reply() if timed_out.wait(30) else b""
    settings = {"UPSTREAM_URL": upstream.url, "UPSTREAM_TIMEOUT_SECONDS": 0.5, "SLOW_SECONDS": 60}
    with running_demo(**settings) as gateway, gateway.begin("/slow") as slow:
        assert gateway.client.get("/").json()["upstream"] == "error=http_response_timeout"
        timed_out.set()
        assert slow.readline().startswith(b"HTTP/1.1 200")


def test_only_idempotent_requests_are_retried_and_the_client_closes_last(upstream):
    upstream.answer = lambda head: reply(500)
    settings = {"RETRY_ATTEMPTS": 3, "RETRY_DELAY_SECONDS": 0.01, "SHUTDOWN_DELAY_SECONDS": 0}
    with running_demo(UPSTREAM_URL=upstream.url, **settings) as gateway:
        assert [gateway.client.request(method, "/").status_code for method in ("GET", "POST")] == [502, 502]
        gateway.process.terminate()
        assert gateway.process.wait(30) == 0
        assert "closed the outbound client" in gateway.log().splitlines()[-2]
    assert [text.split()[0] for _, text in upstream.requests] == ["GET", "GET", "GET", "POST"]


def test_after_three_500s_calls_fail_without_reaching_the_upstream(upstream):
    upstream.answer = lambda head: reply(500)
    with running_demo(UPSTREAM_URL=upstream.url, BREAKER_MAX_FAILURES=3, BREAKER_OPEN_SECONDS=600) as gateway:
        assert [gateway.client.get("/").status_code for _ in range(5)] == [502, 502, 502, 503, 503]
    assert len(upstream.requests) == 3


def test_exactly_one_trial_passes_when_half_open(upstream):
    upstream.answer = lambda head: reply(500)
    settings = {"BREAKER_MAX_FAILURES": 1, "BREAKER_OPEN_SECONDS": 0, "UPSTREAM_TIMEOUT_SECONDS": 60}
    with running_demo(UPSTREAM_URL=upstream.url, **settings) as gateway, ThreadPoolExecutor() as pool:
        gateway.client.get("/")
        release = threading.Event()
        upstream.answer = lambda head: reply() if release.wait(30) else b""
        trial = pool.submit(gateway.client.get, "/")
        wait_for(lambda: len(upstream.requests) == 2)
        assert [gateway.client.get("/").status_code for _ in range(5)] == [503] * 5
        release.set()
        assert [trial.result().status_code, gateway.client.get("/").status_code] == [200, 200]

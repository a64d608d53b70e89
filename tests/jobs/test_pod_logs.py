"""Streams of a pod's log that end early, from a stand-in for the API server."""

import pytest
from aiohttp import test_utils, web

from lastcall.drill.recording import events
from lastcall.drill.running.state import DrillState
from lastcall.kube.client import connect
from lastcall.model.jobs import JobOptions
from lastcall.stages.cluster.following.logs import CUT, ROTATED, PodLogs
from tests.controller.conftest import ApiServer
from tests.support import stopping_pods
from tests.support.workloads import workload

OPTIONS = JobOptions(started=r"job (\S+) started", done=r"job (\S+) done")
GONE = None


def lines(second, *texts):
    return "".join(f"2026-01-05T10:00:{second:02}.000000001Z job {text}\n" for text in texts)


# Three lines of one write share a stamp.
BEGINNING = lines(1, "a started", "a done", "b started")
WHOLE = BEGINNING + lines(5, "b done")
ALL_FOUR = ["a taken", "a done", "b taken", "b done"]


async def follow(folder, streams):
    """Serve the streams in turn. The container has ended by the last, or is gone."""
    deployment = workload("unused", ["worker"])
    deployment["metadata"]["namespace"] = "shop"
    pod, state, left = stopping_pods.running(deployment, "old"), DrillState(), list(streams)
    pod["status"]["containerStatuses"][0]["containerID"] = "containerd://1"
    read = state.subscribe(events.LogRead)

    async def serve(request):
        if "follow" not in request.query or not left:
            return web.Response(status=404)
        text = left.pop(0)
        if len(left) == 1:
            logs.see(stopping_pods.ended(stopping_pods.deleted(pod, 0), {"web": 1}), left == [GONE])
        return web.Response(status=404) if text is GONE else web.Response(text=text)

    api, app = ApiServer(folder), web.Application()
    app.router.add_get("/{path:.*}", serve)
    async with test_utils.TestServer(app) as server:
        api.url = str(server.make_url("")).rstrip("/")
        async with connect(api.kubeconfig()) as kube:
            logs = PodLogs(kube, state, OPTIONS)
            logs.see(pod, False)
            if streams == [GONE]:
                logs.see(pod, True)
            worker = state.seen.jobs.worker("old", "web")
            assert await state.until(lambda: worker.closed, 30)
            await state.close()
    signs = [line.sign for _ in range(read.qsize()) for line in read.get_nowait().lines]
    return [f"{sign.id} {sign.kind}" for sign in signs], worker.gap and worker.gap[1]


@pytest.mark.parametrize("cut_at", [len(lines(1, "a started", "a done")), len(BEGINNING), len(WHOLE) - 4])
async def test_a_stream_that_a_proxy_ends_is_read_on_with_no_line_missed_or_doubled(tmp_path, cut_at):
    assert await follow(tmp_path, [WHOLE[:cut_at], WHOLE]) == (ALL_FOUR, None)


@pytest.mark.parametrize("refusal", [GONE, "unable to retrieve container logs for containerd://1"])
async def test_a_container_that_is_removed_after_its_stream_ended_leaves_no_gap(tmp_path, refusal):
    assert await follow(tmp_path, [WHOLE, refusal, refusal, refusal]) == (ALL_FOUR, None)


async def test_a_last_line_needs_no_end(tmp_path):
    assert await follow(tmp_path, [WHOLE[:-1], WHOLE[:-1]]) == (ALL_FOUR, None)


@pytest.mark.parametrize(
    ("streams", "why"),
    [
        ([WHOLE[:-4], GONE], CUT),
        ([BEGINNING, *[lines(9, "c started")] * 2], ROTATED),
        ([GONE], "the pod went before it was read"),
    ],
)
async def test_what_cannot_be_read_is_a_gap(tmp_path, streams, why):
    assert (await follow(tmp_path, streams))[1] == why

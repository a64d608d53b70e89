"""`lastcall load` against vegeta, hey, wrk and a bare Python loop, and a stock image's runner against ours.

All send to a local nginx. Takes about six minutes; --quick leaves out the ten million requests.
CPU time is the whole command's, user and system, from start-up to the report.
"""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from lastcall.load.runner.bundle import launch_command, launch_input
from lastcall.model import wire
from lastcall.model.traffic import LoadSpec, Route

GO_PROGRAM = Path(__file__).parents[1] / "scripts/go-program"
CONNECTIONS = 50
SECONDS = 15
WRK_SECONDS = 5
RATES = {"reused": 20_000, "fresh": 5_000}
RUNNER_RATES, RUNNER_SECONDS = (100, 1_000, 4_000), 4
LONG_RUN_RATE, LONG_RUN_SECONDS = 62_500, 165
NGINX_CONFIG = """
daemon off;
pid nginx.pid;
events {{ worker_connections 8000; }}
http {{
  access_log off;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  keepalive_requests 100000000;
  server {{ listen 127.0.0.1:{port} backlog=4096; return 200 "ok\\n"; }}
}}
"""


class Run(NamedTuple):
    served: int
    seconds: float
    cpu_seconds: float
    peak_megabytes: float

    @property
    def efficiency(self) -> float:
        return self.served / self.cpu_seconds


@contextmanager
def nginx() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "nginx.conf").write_text(NGINX_CONFIG.format(port=address[1]))
        with subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
            try:
                while not Path(folder, "nginx.pid").exists():
                    if process.poll() is not None:
                        sys.exit("nginx did not start")
                    time.sleep(0.05)
                yield "http://{}:{}/".format(*address)
            finally:
                process.terminate()


def measure(command: list[object], seconds: float, served: Callable[[str], int]) -> Run:
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        output = process.stdout.read()
        _, _, usage = os.wait4(process.pid, 0)
    return Run(served(output), seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def lastcall(url: str, lane: str, rate: int, seconds: float) -> Run:
    def served(output: str) -> int:
        result = json.loads(output)
        if result["verdict"] != "pass":
            print("lastcall:", "; ".join(result["reasons"]), file=sys.stderr)
        return result["requests"] - result["dropped"]

    options = ["--lanes", lane, "--rate", rate, "--duration", seconds, "--connections", CONNECTIONS]
    return measure([sys.executable, "-m", "lastcall", "load", url, *options, "-o", "json"], seconds, served)


def hey(url: str, lane: str) -> Run:
    options = ["-z", f"{SECONDS}s", "-c", CONNECTIONS, "-q", RATES[lane] / CONNECTIONS]
    options += ["-disable-keepalive"] * (lane == "fresh")
    return measure(["hey", *options, url], SECONDS, lambda text: int(re.findall(r"\[200]\s+(\d+)", text)[0]))


def vegeta(program: str, url: str, lane: str) -> Run:
    attack = f"attack -rate {RATES[lane]} -duration {SECONDS}s -max-workers {CONNECTIONS}"
    script = f'echo "GET $1" | "$0" {attack} -keepalive={lane == "reused"} | "$0" report -type json'
    return measure(
        ["sh", "-c", script, program, url], SECONDS, lambda text: json.loads(text)["status_codes"]["200"]
    )


def bare_loop(url: str, lane: str) -> Run:
    script = Path(__file__).with_name("bare_loop.py")
    return measure([sys.executable, script, url, lane, RATES[lane], SECONDS, CONNECTIONS], SECONDS, int)


def wrk(url: str, lane: str) -> Run:
    options = [
        "-t",
        1,
        "-c",
        CONNECTIONS,
        "-d",
        WRK_SECONDS,
        *["-H", "Connection: close"] * (lane == "fresh"),
    ]
    return measure(
        ["wrk", *options, url], WRK_SECONDS, lambda text: int(re.findall(r"(\d+) requests", text)[0])
    )


def runner(url: str, rate: int, *, stock_image: bool) -> tuple[Run, float]:
    """A drill's load on both lanes, without the start-up. Also the seconds until the runner first answers."""
    spec = LoadSpec(routes=[Route(name="web", origin=url)], rate=rate, duration=RUNNER_SECONDS)
    commands = wire.encode(wire.Ping()) + wire.encode(wire.Start(spec=spec))
    _, *arguments = launch_command(stock_image=stock_image)
    begun, served = time.monotonic(), 0
    with subprocess.Popen(
        [sys.executable, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        process.stdin.write(launch_input(stock_image=stock_image) + commands)
        process.stdin.flush()
        process.stdout.readline()
        start_up = time.monotonic() - begun
        while (message := json.loads(process.stdout.readline()))["op"] == "tick":
            served += sum(message["sent"].get("web", {}).values()) - sum(d["count"] for d in message["drops"])
        process.stdin.close()
        _, _, usage = os.wait4(process.pid, 0)
    return Run(served, RUNNER_SECONDS, message["cpu_seconds"], usage.ru_maxrss * 1024 / 1e6), start_up


def compare_runners(url: str) -> None:
    print("\n| Runner | Requests/s | Share of a core | CPU against our image | Start-up, s | Peak MB |")
    print("|---|--:|--:|--:|--:|--:|")
    for rate in RUNNER_RATES:
        own, stock = (runner(url, rate, stock_image=stock_image) for stock_image in (False, True))
        for name, (run, start_up) in (("Our image", own), ("Stock image", stock)):
            print(
                f"| {name} | {run.served / run.seconds:,.0f} | {run.cpu_seconds / run.seconds:.1%} "
                f"| {own[0].efficiency / run.efficiency:.1f}x | {start_up:.2f} | {run.peak_megabytes:.0f} |"
            )


def print_row(lane: str, tool: str, run: Run, *peers: Run) -> None:
    ratio = " | ".join(f"{run.efficiency / peer.efficiency:.2f}x" for peer in peers) or " | "
    figures = (f"{figure:,.0f}" for figure in (run.served, run.served / run.seconds, run.efficiency))
    print(f"| {lane} | {tool} | {' | '.join(figures)} | {ratio} | {run.peak_megabytes:.0f} |", flush=True)


def main() -> None:
    if missing := [tool for tool in ("nginx", "hey", "wrk") if not shutil.which(tool)]:
        sys.exit(f"install {', '.join(missing)} first")
    program = subprocess.check_output([GO_PROGRAM, "vegeta"], text=True).strip()
    print("| Connections | Tool | Requests | Per second | Per CPU-second | To vegeta | To hey | Peak MB |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    with nginx() as url:
        for lane, rate in RATES.items():
            peers = vegeta(program, url, lane), hey(url, lane)
            print_row(lane, "lastcall", lastcall(url, lane, rate, SECONDS), *peers)
            print_row(lane, "vegeta", peers[0], *peers)
            print_row(lane, "hey", peers[1], *peers)
            print_row(lane, "a bare Python loop", bare_loop(url, lane), *peers)
            print_row(lane, "wrk, unpaced", wrk(url, lane), *peers)
        if "--quick" not in sys.argv:
            print_row(
                "reused", "lastcall, long run", lastcall(url, "reused", LONG_RUN_RATE, LONG_RUN_SECONDS)
            )
        print(f"\nA run of one request takes {lastcall(url, 'fresh', 1, 0.001).cpu_seconds:.2f} CPU-seconds.")
        compare_runners(url)


if __name__ == "__main__":
    main()

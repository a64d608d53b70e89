"""`lastcall demo`."""

import asyncio
import sys

import typer
import yaml

from lastcall.audit.engine import audit_workload, summarize
from lastcall.cli.drilling.session import drill_with_display
from lastcall.cli.interrupt import run_interruptible
from lastcall.cli.options.output import EXIT_CODES, Outputs, write_stdout
from lastcall.files.read.documents import Source
from lastcall.files.render.manifests import Input, load
from lastcall.model.audit import AuditResult
from lastcall.model.drill import DrillResult
from lastcall.model.options import DrillOptions
from lastcall.model.policy import Policy, ShutdownPolicy
from lastcall.report.text.terminal import Terminal
from lastcall.stages.demo import DemoSetup, demo_objects
from lastcall.stages.local.demo import LocalDemoStage

BROKEN = DemoSetup("exit-at-once")
FIXED = DemoSetup("none", delay=1, pre_stop=3)
POLICY = Policy(
    shutdown=ShutdownPolicy(require_pre_stop=True, routing_lag_seconds=1), rules={"pdb-missing": "ignore"}
)
NEXT_STEPS = """\
Now yours:
  lastcall audit k8s/                      manifests
  lastcall drill --local -- YOUR_SERVER    no cluster; it must listen on $PORT
  lastcall drill deploy/NAME               a real rollout
"""


def command() -> None:
    """Audit and drill the bundled service, broken and then fixed. Needs no cluster."""
    if not run_interruptible(_show_both):
        print("The demo did not go as it should: see the verdict above.", file=sys.stderr)
        raise typer.Exit(EXIT_CODES["inconclusive"])


async def _show_both(interrupt: asyncio.Event) -> bool:
    broken = await _show(
        "1/2  Broken: no preStop hook, and it exits on SIGTERM", "broken.yaml", BROKEN, interrupt
    )
    if broken.verdict != "fail":
        return False
    fixed = await _show(
        "2/2  Fixed: a preStop sleep, and it drains on SIGTERM", "fixed.yaml", FIXED, interrupt
    )
    if fixed.verdict != "pass":
        return False
    _heading(
        f"502s during the rollout: {broken.by_outcome.get('502', 0)} before the fix, {fixed.dropped} after"
    )
    write_stdout(NEXT_STEPS)
    return True


async def _show(title: str, file: str, setup: DemoSetup, interrupt: asyncio.Event) -> DrillResult:
    _heading(title)
    Outputs(None).write(_audit(file, setup))
    write_stdout("\n")
    result = await drill_with_display(LocalDemoStage(setup), DrillOptions(), interrupt)
    Outputs(None).write(result)
    return result


def _audit(file: str, setup: DemoSetup) -> AuditResult:
    text = yaml.safe_dump_all(demo_objects("demo", setup, "python:3", {}), sort_keys=False)
    manifests = load(Input([Source(file, text.encode())]))
    return summarize([audit_workload(*each, POLICY) for each in manifests.workloads()])


def _heading(text: str) -> None:
    write_stdout(f"\n{Terminal.of(sys.stdout).paint(f'== {text} ==', 'bold cyan')}\n\n")

"""`lastcall audit` with every rule, beside kube-linter with its default checks and Checkov with one.

Each workload is a Deployment and its Service, and two of three have faults. They are in files of 1,000, since
kube-linter passes over a file of more than 10 MB. Times and peak memory are the whole command's, start-up
included, and the best of five runs, or one run if that takes 4 s. A bare parse imports typer and takes
libyaml's events, but builds nothing, and shows the limit in Python. KUBE_LINTER and CHECKOV name the programs
if they are not on PATH. Takes about four minutes, half of them for kube-linter on 10,000.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import batched
from pathlib import Path
from typing import NamedTuple

LASTCALL = [sys.executable, "-m", "lastcall"]
READINESS_ONLY = ["--framework", "kubernetes", "--skip-download", "-c", "CKV_K8S_9"]
RUNS = 5
TOO_LONG_TO_REPEAT = 4
PER_FILE = 1000
SHAPES = (
    (1, 1, ("kube-linter",)),
    (1000, 50, ("kube-linter", "checkov")),
    (10_000, 500, ("kube-linter",)),
    (10_000, 1, ()),
)
"""Workloads, namespaces and peers. Each peer that is left out would take minutes."""

WORKLOAD = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {name}
  namespace: {namespace}
  labels:
    app.kubernetes.io/name: {name}
    app.kubernetes.io/part-of: shop
spec:
  replicas: {replicas}
  selector:
    matchLabels:
      app.kubernetes.io/name: {name}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: {name}
        app.kubernetes.io/part-of: shop
    spec:
      containers:
        - name: app
          image: registry.example/shop/{name}:1.4.2
          args: ["--port=8080", "--graceful-timeout=20"]
          env:
            - name: LOG_LEVEL
              value: info
            - name: DATABASE_URL
              valueFrom:
                secretKeyRef: {{name: {name}, key: url}}
          ports:
            - name: http
              containerPort: 8080
          resources:
            requests: {{cpu: 100m, memory: 128Mi}}
{more}---
apiVersion: v1
kind: Service
metadata:
  name: {name}
  namespace: {namespace}
spec:
  selector:
    app.kubernetes.io/part-of: shop
    app.kubernetes.io/name: {name}
  ports:
    - name: http
      port: 80
      targetPort: http
---
"""
PROBE = "          readinessProbe:\n            httpGet: {path: /readyz, port: http}\n"
HOOK = "          lifecycle:\n            preStop:\n              exec: {{command: [sh, -c, sleep {}]}}\n"
FORMS = (PROBE + HOOK.format(5), "", PROBE + HOOK.format(15))
BARE_PARSE = """
import sys, typer, yaml
for name in sys.argv[1:]:
    for _ in iter(yaml.CBaseLoader(open(name).read()).get_event, None): pass
print("parsed")
"""

type Command = tuple[str, list[str | Path], str]
"""Its label, its words and the proof that it did all the work."""


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float


def manifests(folder: Path, size: int, namespaces: int) -> Path:
    """A new folder under `folder`."""
    path = folder / f"{size}-in-{namespaces}"
    path.mkdir()
    for number, indexes in enumerate(batched(range(size), PER_FILE, strict=False)):
        workloads = (
            WORKLOAD.format(
                name=f"app-{index}",
                namespace=f"team-{index % namespaces}",
                replicas=1 + index % 4,
                more=FORMS[index % len(FORMS)],
            )
            for index in indexes
        )
        (path / f"{number}.yaml").write_text("".join(workloads))
    return path


def run(command: list[str | Path], proof: str) -> Cost:
    """`proof` is in the output only if all the work was done."""
    with tempfile.TemporaryFile() as output:
        began = time.perf_counter()
        with subprocess.Popen(command, stdout=output, stderr=output) as process:
            _, _, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        output.seek(0)
        if not any(proof.encode() in line for line in output):
            sys.exit(f"{' '.join(map(str, command))} did not print {proof!r}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def best(commands: list[Command]) -> dict[str, Cost]:
    """The commands take turns, so that a slow minute of the machine does not fall on one of them."""
    costs: dict[str, Cost] = {}
    for _ in range(RUNS):
        for label, command, proof in commands:
            if label not in costs or costs[label].seconds < TOO_LONG_TO_REPEAT:
                cost = run(command, proof)
                costs[label] = min(cost, costs.get(label, cost))
    return costs


def peer(name: str) -> str:
    variable = name.upper().replace("-", "_")
    return (
        os.environ.get(variable)
        or shutil.which(name)
        or sys.exit(f"put {name} on PATH, or name it in {variable}")
    )


def commands(path: Path, size: int, linter: str | None, checkov: str | None) -> Iterator[Command]:
    """The audit comes first."""
    last, faulty = f"app-{size - 1}", len(range(1, size, len(FORMS)))
    yield "`lastcall audit`", [*LASTCALL, "audit", path], f" {size:,} workload"
    if linter:
        yield "kube-linter", [linter, "lint", path], f"/{last} "
        yield "A bare parse", [sys.executable, "-c", BARE_PARSE, *path.iterdir()], "parsed"
    if checkov:
        yield "Checkov", [checkov, "-d", path, *READINESS_ONLY], f"Failed checks: {faulty},"
    if size > 1:
        yield "`lastcall audit -o json`", [*LASTCALL, "audit", path, "-o", "json"], last
        yield "`lastcall fix`", [*LASTCALL, "fix", path], f"fixes {2 * size // 3:,} findings"


def main() -> None:
    programs = {name: peer(name) for name in ("kube-linter", "checkov")}
    print("| Workloads | Namespaces | Command | Seconds | CPU seconds | Peak MB | Time, in audits |")
    print("| ---: | ---: | --- | ---: | ---: | ---: | ---: |")
    for size, namespaces, peers in SHAPES:
        with tempfile.TemporaryDirectory() as name:
            path, audit = manifests(Path(name), size, namespaces), None
            linter, checkov = (program if each in peers else None for each, program in programs.items())
            for label, cost in best(list(commands(path, size, linter, checkov))).items():
                audit = audit or cost
                figures = f"{cost.seconds:.2f} | {cost.cpu:.2f} | {cost.megabytes:.0f}"
                ratio = cost.seconds / audit.seconds
                print(f"| {size:,} | {namespaces} | {label} | {figures} | {ratio:.2f} |", flush=True)


if __name__ == "__main__":
    main()

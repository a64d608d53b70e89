"""`lastcall audit` on a repository of overlays and charts, beside kustomize and helm alone on all cores.

Half are overlays of one base, each with a namespace and a patch of its own, and half are charts. Each has
five workloads. Times are the best of five runs. Needs kustomize and helm on PATH, and takes about a minute.
Give other sizes as arguments.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from audit import LASTCALL, RUNS, manifests, run

WORKLOADS = 5


def overlay(root: Path, number: int) -> list[str | Path]:
    """The command that renders it."""
    folder = root / f"overlays/region-{number}"
    folder.mkdir(parents=True)
    metadata = {"name": f"app-{number % WORKLOADS}", "namespace": "team-0"}
    patch = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": {"replicas": 9}}
    settings = {"resources": ["../../base"], "namespace": folder.name, "patches": [{"path": "size.json"}]}
    (folder / "size.json").write_text(json.dumps(patch))
    (folder / "kustomization.yaml").write_text(json.dumps(settings))
    return ["kustomize", "build", folder]


def chart(root: Path, number: int) -> list[str | Path]:
    """The command that renders it."""
    folder = root / f"charts/shop-{number}"
    (folder / "templates").mkdir(parents=True)
    template = (root / "base/0.yaml").read_text().replace("1.4.2", "{{ .Values.tag }}")
    (folder / "templates/all.yaml").write_text(template)
    (folder / "values.yaml").write_text(f"tag: v{number}\n")
    (folder / "Chart.yaml").write_text(f"apiVersion: v2\nname: {folder.name}\nversion: 1.0.0\n")
    return ["helm", "template", folder]


def repository(root: Path, size: int) -> list[list[str | Path]]:
    base = manifests(root, WORKLOADS, 1).rename(root / "base")
    (base / "kustomization.yaml").write_text("resources: [0.yaml]\n")
    return [(chart if number % 2 else overlay)(root, number) for number in range(size)]


def render_all(commands: list[list[str | Path]]) -> tuple[float, float]:
    """Seconds and CPU seconds."""

    def render(command: list[str | Path]) -> None:
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)

    def cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    began, used = time.perf_counter(), cpu()
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        list(pool.map(render, commands))
    return time.perf_counter() - began, cpu() - used


def main() -> None:
    if not (shutil.which("kustomize") and shutil.which("helm")):
        sys.exit("put kustomize and helm on PATH")
    print("| Overlays and charts | The renderers alone | `lastcall audit` | Ratio | Ratio of CPU time |")
    print("| ---: | ---: | ---: | ---: | ---: |")
    for size in map(int, sys.argv[1:] or (10, 100)):
        with tempfile.TemporaryDirectory() as name:
            commands, proof = repository(Path(name), size), f"{size * WORKLOADS:,} workloads:"
            seconds, cpu = min(render_all(commands) for _ in range(RUNS))
            ours = min(run([*LASTCALL, "audit", name], proof) for _ in range(RUNS))
        ratios = f"{ours.seconds / seconds:.2f} | {ours.cpu / cpu:.2f}"
        print(f"| {size} | {seconds:.2f} s | {ours.seconds:.2f} s | {ratios} |", flush=True)


if __name__ == "__main__":
    main()

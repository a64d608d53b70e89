"""`lastcall audit` on a repository of overlays, beside `kustomize build` alone on all cores.

Each overlay has the base's five workloads, a namespace and a patch of its own. Times are the best of three
runs, or one run from 100 overlays up. Needs kustomize on PATH. Give other numbers of overlays as arguments.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from audit import LASTCALL, RUNS, manifests, run

WORKLOADS = 5


def repository(root: Path, overlays: int) -> list[Path]:
    base = manifests(root, WORKLOADS, 1).rename(root / "base")
    (base / "kustomization.yaml").write_text("resources: [0.yaml]\n")
    folders = [root / f"overlays/region-{number}" for number in range(overlays)]
    for number, folder in enumerate(folders):
        folder.mkdir(parents=True)
        metadata = {"name": f"app-{number % WORKLOADS}", "namespace": "team-0"}
        patch = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": {"replicas": 9}}
        settings = {"resources": ["../../base"], "namespace": folder.name, "patches": [{"path": "size.json"}]}
        (folder / "size.json").write_text(json.dumps(patch))
        (folder / "kustomization.yaml").write_text(json.dumps(settings))
    return folders


def build_all(folders: list[Path]) -> float:
    def build(folder: Path) -> None:
        subprocess.run(["kustomize", "build", folder], stdout=subprocess.DEVNULL, check=True)

    began = time.perf_counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(build, folders))
    return time.perf_counter() - began


def main() -> None:
    if not shutil.which("kustomize"):
        sys.exit("put kustomize on PATH")
    print("| Overlays | kustomize alone, seconds | `lastcall audit`, seconds | Ratio |")
    print("| ---: | ---: | ---: | ---: |")
    for size in map(int, sys.argv[1:] or (5, 50)):
        with tempfile.TemporaryDirectory() as name:
            folders, runs = repository(Path(name), size), range(RUNS if size < 100 else 1)
            alone = min(build_all(folders) for _ in runs)
            ours = min(run([*LASTCALL, "audit", name], f"{size * WORKLOADS:,} workloads:") for _ in runs)
        print(f"| {size} | {alone:.2f} | {ours.seconds:.2f} | {ours.seconds / alone:.2f} |", flush=True)


if __name__ == "__main__":
    main()

"""Run helm and kustomize with no plugins, no cluster, a time limit and, unless allowed, no network."""

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from lastcall.files.read.sources import LARGEST_FILE
from lastcall.files.read.written import RenderOptions
from lastcall.files.render.targets import RenderError

# Nothing can listen on port 0, so every download through this proxy fails at once.
_NO_PROXY_THERE = "http://127.0.0.1:0"
_OFFLINE = {
    **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), _NO_PROXY_THERE),
    **dict.fromkeys(("NO_PROXY", "no_proxy"), ""),
    "GIT_ALLOW_PROTOCOL": "none",
}
# Collecting a quarter as often saves these short Go programs 15 to 35% of their time, for twice the memory.
_SELDOM_COLLECTED = {"GOGC": "400"}


def helm(arguments: Sequence[str], scratch: Path, options: RenderOptions) -> bytes:
    if not (program := shutil.which("helm")):
        raise RenderError("helm is not on PATH")
    return _run(f"helm {arguments[0]}", [program, *arguments], scratch, options)


def kustomize(folder: Path, flags: Sequence[str], scratch: Path, options: RenderOptions) -> bytes:
    # Flux builds this way, and it changes nothing for an overlay that keeps to its own folder.
    arguments = [str(folder), "--load-restrictor=LoadRestrictionsNone", *flags]
    if program := shutil.which("kustomize"):
        return _run("kustomize build", [program, "build", *arguments], scratch, options)
    if program := shutil.which("kubectl"):
        return _run("kubectl kustomize", [program, "kustomize", *arguments], scratch, options)
    raise RenderError("neither kustomize nor kubectl is on PATH")


def _run(name: str, command: list[str], scratch: Path, options: RenderOptions) -> bytes:
    environment = _SELDOM_COLLECTED | os.environ | ({} if options.network else _OFFLINE)
    environment |= {"KUBECONFIG": os.devnull, "KUBERC": "off", "GIT_TERMINAL_PROMPT": "0"}
    environment |= {"HELM_PLUGINS": str(scratch / "no-plugins"), "HELM_NAMESPACE": "default"}
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
                env=environment,
                process_group=0,
            )
        except OSError as error:
            raise RenderError(f"{name} cannot be started: {error.strerror}") from error
        with process:
            options.running.add(process.pid)
            try:
                _, complaint = process.communicate(timeout=options.seconds)
            except subprocess.TimeoutExpired:
                _end(process.pid)
                raise RenderError(f"{name} took over {options.seconds:g} s; see --render-timeout") from None
            finally:
                options.running.discard(process.pid)
        if process.returncode:
            raise RenderError(f"{name} failed; its message is on stderr", complaint.decode(errors="replace"))
        if output.tell() > LARGEST_FILE:
            raise RenderError(f"{name} printed more than the limit of {LARGEST_FILE // 2**20} MiB")
        output.seek(0)
        return output.read()


def on_all_cores[T, R](work: Callable[[T], R], items: Iterable[T], options: RenderOptions) -> list[R]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # One more than there are cores keeps them busy while a thread parses.
    with ThreadPoolExecutor(cores + 1) as pool:
        try:
            return list(pool.map(work, items))
        finally:
            # After an interrupt, which does not reach the renderers' process groups.
            pool.shutdown(wait=False, cancel_futures=True)
            for pid in list(options.running):
                _end(pid)


def _end(pid: int) -> None:
    """End a renderer, with the git or helm that it started."""
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)

"""The runner: takes the commands of model/wire.py on stdin, and answers on stdout."""

import asyncio
import signal
import sys
from collections import defaultdict
from collections.abc import Callable
from time import monotonic

from lastcall.load.connections.addresses import split_address
from lastcall.load.lanes.pool import Target
from lastcall.load.probes.listener import wait_for_listener
from lastcall.load.probes.route import check
from lastcall.load.run import LoadRun
from lastcall.load.runner.name_server import dial_api, serve_names
from lastcall.load.runner.scheduling import ask_for_short_slices
from lastcall.model import wire
from lastcall.model.errors import InputError, LastcallError

MAX_LINE_BYTES = 32 * 2**20


class Runner:
    def __init__(self, tasks: asyncio.TaskGroup, send: Callable[[wire.Message], None]) -> None:
        self._tasks = tasks
        self._send = send
        self._load: LoadRun | None = None
        self._probes: defaultdict[str, list[asyncio.Task[None]]] = defaultdict(list)

    def handle(self, command: wire.Command) -> None:
        match command:
            case wire.Ping():
                self._send(wire.Pong(time=monotonic()))
            case wire.Check():
                self._tasks.create_task(self._check(command))
            case wire.Start():
                self._start(command)
            case wire.Probe():
                self._probes[command.pod].append(self._tasks.create_task(self._probe(command)))
            case wire.ServeNames():
                self._tasks.create_task(serve_names(command, self._send))
            case wire.DialApi():
                self._tasks.create_task(dial_api(self._send))
            case wire.Release():
                self._release(command.pod)
            case wire.SetAddresses() if self._load:
                self._load.set_addresses(command.route, command.addresses)
            case wire.ProbeDrain() if self._load:
                self._load.probe_drain(command)
            case wire.Stop() if self._load:
                self._load.stop()
            case wire.Stop():
                self._send(wire.Done(latency=None, cpu_seconds=0))

    def _start(self, command: wire.Start) -> None:
        if self._load:
            raise InputError("a runner runs one load only")
        self._load = LoadRun(command.spec, self._send)
        self._tasks.create_task(self._run(self._load))

    async def _run(self, load: LoadRun) -> None:
        self._send(await load.run())

    def _release(self, pod: str) -> None:
        for probe in self._probes.pop(pod, []):
            probe.cancel()
        if self._load:
            self._load.probes.release(pod)

    async def _check(self, command: wire.Check) -> None:
        targets = [Target.of(route, command.request) for route in command.routes]
        answers = await asyncio.gather(*map(check, targets))
        self._send(wire.Checked(answers={t.route: a for t, a in zip(targets, answers, strict=True)}))

    async def _probe(self, command: wire.Probe) -> None:
        time = await wait_for_listener(split_address(command.address), command.until)
        if self._load and command.until == "closed":
            self._load.probes.note_listener_closed(command.pod)
        self._send(wire.Listener(pod=command.pod, state=command.until, time=time))


class _StdinClosed(Exception):  # noqa: N818
    """lastcall has gone, or has told the runner to end."""


async def serve() -> int:
    return await converse(*await open_streams())


async def open_streams() -> tuple[asyncio.StreamReader, Callable[[bytes], None]]:
    """Stdin, which a stop signal ends, and a function that writes to stdout."""
    ask_for_short_slices()
    loop = asyncio.get_running_loop()
    stdin = asyncio.StreamReader(limit=MAX_LINE_BYTES)
    source, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(stdin), sys.stdin)
    # Buffered, so that a slow reader never holds up the load.
    stdout, _ = await loop.connect_write_pipe(asyncio.Protocol, sys.stdout)
    # As PID 1, a process gets only the signals that it handles.
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, source.close)

    def write(data: bytes) -> None:
        if not stdout.is_closing():
            stdout.write(data)

    return stdin, write


async def converse(stdin: asyncio.StreamReader, write: Callable[[bytes], None]) -> int:
    """Carry out the commands of one drill until they end. Returns the exit code."""

    def send(message: wire.Message) -> None:
        write(wire.encode(message))

    exit_code = 0
    try:
        async with asyncio.TaskGroup() as tasks:
            runner = Runner(tasks, send)
            while True:
                runner.handle(await _read_command(stdin))
    except* _StdinClosed:
        pass
    except* LastcallError as errors:
        error = errors.exceptions[0]
        assert isinstance(error, LastcallError)
        send(wire.Failed(message=str(error), bad_input=isinstance(error, InputError)))
        exit_code = error.exit_code
    await asyncio.sleep(0)
    return exit_code


async def _read_command(stdin: asyncio.StreamReader) -> wire.Command:
    try:
        return wire.decode_command(await stdin.readuntil())
    except (asyncio.IncompleteReadError, ConnectionError):
        raise _StdinClosed from None
    except asyncio.LimitOverrunError:
        raise InputError(f"a command for the runner is over {MAX_LINE_BYTES >> 20} MiB") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError("the runner does not understand a command: it is from another release") from None

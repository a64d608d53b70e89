"""A worker that finishes its job before it exits. Its queue is a folder, and each file there is a job."""

import argparse
import signal
import sys
import time
from pathlib import Path

POLL_SECONDS = 0.05


class Worker:
    def __init__(self, queue: Path, seconds: float) -> None:
        self.queue, self.seconds = queue, seconds
        self.job: Path | None = None
        self.stopping = False

    def run(self) -> None:
        while not self.stopping:
            if job := self._take():
                self.job = job
                # Flushed, since Python holds back what it prints to a pipe.
                print(f"job {job.name} started", flush=True)
                time.sleep(self.seconds)
                print(f"job {job.name} done", flush=True)
                self.job = None
            else:
                time.sleep(POLL_SECONDS)

    def _take(self) -> Path | None:
        """Only one worker can remove a file. Only empty ones are jobs, so no other is ever removed."""
        for job in self.queue.iterdir():
            try:
                if job.is_file() and not job.stat().st_size:
                    job.unlink()
                    return job
            except FileNotFoundError:
                continue
        return None

    def finish_job(self, *_: object) -> None:
        """The right way to stop: take no new job, and let the open one end."""
        self.stopping = True

    def drop_job(self, *_: object) -> None:
        sys.exit(0)

    def put_job_back(self, *_: object) -> None:
        if self.job:
            self.job.touch()
        sys.exit(0)


def main() -> None:
    stops = {"finish": Worker.finish_job, "drop": Worker.drop_job, "put-back": Worker.put_job_back}
    parser = argparse.ArgumentParser(prog="python -m lastcall.demo.worker", description=__doc__)
    parser.add_argument("queue", type=Path, help="a folder of its own: empty files there are removed")
    parser.add_argument("--seconds", type=float, default=2, help="how long a job takes")
    parser.add_argument("--stop", choices=stops, default="finish", help="what becomes of a job at SIGTERM")
    arguments = parser.parse_args()
    if not arguments.queue.is_dir():
        parser.error(f"{arguments.queue} is not a folder")
    worker = Worker(arguments.queue, arguments.seconds)
    signal.signal(signal.SIGTERM, lambda *_: stops[arguments.stop](worker))
    worker.run()


if __name__ == "__main__":
    main()

"""Real workers with one job, which writes the file `started`, takes 4 s and writes `done`."""

import subprocess
from pathlib import Path
from typing import NamedTuple

from tests.support.programs import need

_PYTHON_JOB = """
import os, pathlib, time
URL = os.environ["REDIS_URL"]
def work():
    pathlib.Path("started").touch()
    time.sleep(4)
    pathlib.Path("done").touch()
"""


class Worker(NamedTuple):
    command: str
    file: str
    code: str
    enqueue: str

    def add_job(self, folder, env):
        (folder / self.file).write_text(self.code)
        program = need(self.command.split()[0])
        # The interpreter that the worker's own script names has its libraries.
        interpreter = Path(program).read_text().partition("\n")[0].removeprefix("#!").split()
        flag = "-c" if self.file.endswith(".py") else "-e"
        subprocess.run([*interpreter, flag, self.enqueue], cwd=folder, env=env, check=True)


WORKERS = {
    "Celery": Worker(
        "celery -A shop worker -c 1 --without-mingle --without-gossip",
        "shop.py",
        f"{_PYTHON_JOB}import celery\napp = celery.Celery(broker=URL)\njob = app.task(work)",
        "import shop; shop.job.delay()",
    ),
    "RQ": Worker(
        "rq worker",
        "shop.py",
        _PYTHON_JOB,
        "import redis, rq, shop; rq.Queue(connection=redis.from_url(shop.URL)).enqueue(shop.work)",
    ),
    "Dramatiq": Worker(
        "dramatiq shop -p 1",
        "shop.py",
        f"{_PYTHON_JOB}import dramatiq, dramatiq.brokers.redis as r\n"
        "dramatiq.set_broker(r.RedisBroker(url=URL))\njob = dramatiq.actor(work)",
        "import shop; shop.job.send()",
    ),
    "Sidekiq": Worker(
        "sidekiq -r ./shop.rb",
        "shop.rb",
        """require "sidekiq"
class Job
  include Sidekiq::Worker
  def perform = (File.write("started", ""); sleep 4; File.write("done", ""))
end""",
        'require "./shop"; Job.perform_async',
    ),
}

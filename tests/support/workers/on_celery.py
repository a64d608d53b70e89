import os

import work
from celery import Celery, signals

app = Celery("on_celery", broker=os.environ.get("BROKER", work.REDIS))
app.conf.update(task_default_queue=work.QUEUE, task_acks_late=bool(os.environ.get("ACKS_LATE")))
app.task(name="run")(work.run)
signals.worker_ready.connect(work.ready)

"""Turns each `KIND QUEUE ID` of the Redis list `orders` into a job, which spares each a Python of its own."""

import json
import secrets
import time
from functools import cache

import work


@cache
def celery(url):
    from celery import Celery

    return Celery(broker=url)


@cache
def kafka():
    from confluent_kafka import Producer

    return Producer({"bootstrap.servers": "broker:9092"})


def add(kind, queue, job):
    if kind.startswith("celery"):
        url = "amqp://127.0.0.1" if kind == "celery-rabbitmq" else work.REDIS
        celery(url).send_task("run", [job], queue=queue)
    elif kind == "rq":
        from rq import Queue

        Queue(queue, connection=work.store).enqueue("work.run", job, job_timeout=900)
    elif kind == "sidekiq":
        body = {"class": "Run", "args": [job], "jid": secrets.token_hex(12), "queue": queue, "retry": True}
        work.store.lpush(f"queue:{queue}", json.dumps(body))
    elif kind == "dramatiq":
        from dramatiq import Message
        from dramatiq.brokers.redis import RedisBroker

        RedisBroker(url=work.REDIS).enqueue(Message(queue, "run", (job,), {}, {}))
    elif kind == "topic":
        kafka().list_topics(queue)  # The broker makes one that it is asked about.
    elif kind == "kafka":
        kafka().produce(queue, job, partition=work.store.incr(f"{queue}:turn") % 2)
        kafka().flush()
    else:
        work.store.rpush(queue, job)


while True:
    try:
        order = work.store.blpop("orders", 1)
    except work.redis.ConnectionError:
        time.sleep(0.1)
        continue
    if order:
        add(*order[1].decode().split())

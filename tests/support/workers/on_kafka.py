"""A Kafka consumer that finishes its job at SIGTERM. Only with `commit` does it tell the broker."""

import signal
import sys
import threading

import work
from confluent_kafka import Consumer

stopping = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stopping.set())
settings = {"group.id": work.QUEUE, "auto.offset.reset": "earliest", "enable.auto.commit": False}
consumer = Consumer({"bootstrap.servers": "broker:9092", "heartbeat.interval.ms": 500, **settings})
consumer.subscribe([work.QUEUE])
work.ready()
while not stopping.is_set():
    if (message := consumer.poll(0.2)) is not None and not message.error():
        job = message.value().decode()
        print(f"job {job} started", flush=True)
        work.run(job)
        if sys.argv[1] == "commit":
            consumer.commit(message, asynchronous=False)
        print(f"job {job} done", flush=True)
consumer.close()

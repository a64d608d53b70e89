import dramatiq
import work
from dramatiq.brokers.redis import RedisBroker

dramatiq.set_broker(RedisBroker(url=work.REDIS))
dramatiq.actor(work.run, actor_name="run", queue_name=work.QUEUE)
work.ready()

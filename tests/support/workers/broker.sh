# Redis, the producer and, if it is named, rabbitmq or kafka.
set -f
redis-server --protected-mode no --save '' >/dev/null &
case $1 in
  celery-rabbitmq)
    echo 'loopback_users = none' >/etc/rabbitmq/rabbitmq.conf
    HOME=/tmp RABBITMQ_NODENAME=rabbit@localhost /usr/lib/rabbitmq/bin/rabbitmq-server &
    ;;
  kafka)
    cat >/tmp/kafka.properties <<END
node.id=1
process.roles=broker,controller
listeners=PLAINTEXT://:9092,CONTROLLER://127.0.0.1:9093
advertised.listeners=PLAINTEXT://$POD_IP:9092
controller.listener.names=CONTROLLER
controller.quorum.voters=1@127.0.0.1:9093
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
group.initial.rebalance.delay.ms=0
num.partitions=2
END
    java="java -Xmx512m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -cp /opt/kafka/*"
    $java kafka.tools.StorageTool format --cluster-id lastcalllastcalllastcQ --config /tmp/kafka.properties
    $java kafka.Kafka /tmp/kafka.properties &
    ;;
esac
REDIS_URL=redis://127.0.0.1 exec python3 /app/producer.py

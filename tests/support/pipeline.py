"""statusflow on a real broker, under a prefix of its own. Topics are read with librdkafka, not the product's client."""

import asyncio
import json
import uuid
from contextlib import suppress
from functools import partial

import confluent_kafka
from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, RecordsToDelete
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, NewPartitions, NewTopic

from statusflow import settings
from tests.support.programs import Process, statusflow, wait_for


class Pipeline:
    def __init__(self, bootstrap_servers, folder):
        self.bootstrap_servers = bootstrap_servers
        self.folder = folder
        self.prefix = f"t{uuid.uuid4().hex[:10]}"
        self.env = {"STATUSFLOW_BOOTSTRAP_SERVERS": bootstrap_servers, "STATUSFLOW_PREFIX": self.prefix}
        self.client = {"bootstrap.servers": bootstrap_servers, "log_level": 0}
        self.admin = AdminClient(self.client)
        self.processes = []
        self.generation = 3

    def topic(self, name):
        if name in ("facts", "changelog") and self.generation > 1:
            name = f"{name}.{self.generation}"
        return f"{self.prefix}.{name}"

    def run(self, *arguments, env=None, **options):
        return statusflow(*arguments, env=self.env | (env or {}), **options)

    def start(self, *arguments, env=None, **options):
        self.processes.append(Process(self.folder, *arguments, env=self.env | (env or {}), **options))
        return self.processes[-1]

    def worker(self, *arguments, **options):
        """A worker that is ready."""
        return self.start("run", "--port", 0, *arguments, **options).wait_until_ready()

    def feed(self, events):
        self.run("feed", "-", input="".join(json.dumps(event) + "\n" for event in events))

    def produce(self, values, topic="events", **options):
        """Raw and, unless a key is given, spread over the partitions."""
        producer = confluent_kafka.Producer(
            self.client | {"sticky.partitioning.linger.ms": 0, "message.max.bytes": 2**24, "enable.idempotence": True}
        )
        failures = []
        for value in values:
            value = value if value is None or isinstance(value, bytes) else json.dumps(value).encode()
            producer.produce(self.topic(topic), value, on_delivery=lambda error, _: failures.append(error), **options)
        assert producer.flush(60) == 0
        assert not any(failures), failures

    def _consumer(self, name):
        consumer = confluent_kafka.Consumer(
            self.client
            | {
                "group.id": self.prefix,
                "enable.auto.commit": False,
                "enable.partition.eof": True,
                "fetch.wait.max.ms": 10,
            }
        )
        (described,) = consumer.list_topics(self.topic(name), timeout=30).topics.values()
        if not (partitions := described.partitions):
            consumer.close()
            raise KeyError(self.topic(name))
        return consumer, [
            confluent_kafka.TopicPartition(self.topic(name), number, confluent_kafka.OFFSET_BEGINNING)
            for number in partitions
        ]

    def records(self, name):
        """All that the topic holds now, in order within each partition."""
        consumer, partitions = self._consumer(name)
        consumer.assign(partitions)
        found, open_partitions = [], {where.partition for where in partitions}
        while open_partitions:
            record = consumer.poll(60)
            assert record is not None, f"{name} could not be read"
            if not record.error():
                found.append(record)
            elif record.error().code() == confluent_kafka.KafkaError._PARTITION_EOF:
                open_partitions.discard(record.partition())
        consumer.close()
        return found

    def messages(self, name):
        return [json.loads(record.value()) for record in self.records(name) if record.value()]

    def changes(self):
        """First copies only."""
        return list({event["id"]: event for event in self.messages("changes")}.values())

    def current(self):
        """As compaction would leave it."""
        latest = {record.key().decode(): record.value() for record in self.records("current")}
        return {key: json.loads(value) for key, value in latest.items() if value}

    def offsets(self, name):
        """For each partition: the workers' commit, and the end."""
        consumer, partitions = self._consumer(name)

        def ask():
            # A leader or the group's coordinator may be moving.
            with suppress(confluent_kafka.KafkaException):
                committed = consumer.committed(partitions, timeout=30)
                return [(max(at.offset, 0), consumer.get_watermark_offsets(at, timeout=30)[1]) for at in committed]

        found = wait_for(ask, f"the offsets of {name}")
        consumer.close()
        return found

    def has_committed(self, name, ends):
        return all(committed >= end for (committed, _), end in zip(self.offsets(name), ends, strict=True))

    def is_in_sync(self):
        try:
            topics = self.admin.list_topics(timeout=5).topics.values()
        except confluent_kafka.KafkaException:
            return False
        partitions = [partition for topic in topics for partition in topic.partitions.values()]
        return partitions and all(p.leader >= 0 and len(p.isrs) == len(p.replicas) for p in partitions)

    def grow(self, name, partitions):
        topic = self.topic(name)
        self.admin.create_partitions([NewPartitions(topic, partitions)])[topic].result()
        wait_for(lambda: len(self.admin.list_topics(timeout=30).topics[topic].partitions) == partitions)

    def create(self, name, partitions=1, **config):
        config = {key.replace("_", "."): value for key, value in config.items()}
        copies = min(3, len(self.admin.list_topics(timeout=30).brokers))
        new = NewTopic(self.topic(name), partitions, copies, config=config)
        self.admin.create_topics([new])[self.topic(name)].result()
        wait_for(lambda: self.topic(name) in self.admin.list_topics(timeout=30).topics)

    def delete(self, name):
        self.admin.delete_topics([self.topic(name)])[self.topic(name)].result()
        wait_for(lambda: self.topic(name) not in self.admin.list_topics(timeout=30).topics)

    def delete_all_topics(self):
        """Otherwise the shared broker would tend thousands of partitions, and every later test would be slower."""
        if names := [name for name in self.admin.list_topics(timeout=30).topics if name.startswith(f"{self.prefix}.")]:
            for deleted in self.admin.delete_topics(names).values():
                deleted.result()

    def expire(self, name):
        """As retention would. confluent-kafka 2.12's `delete_records` frees its argument, and Python crashes later."""
        ends = {
            TopicPartition(self.topic(name), number): RecordsToDelete(end)
            for number, (_, end) in enumerate(self.offsets(name))
        }

        async def delete():
            admin = AIOKafkaAdminClient(bootstrap_servers=self.bootstrap_servers)
            try:
                await admin.start()
                await admin.delete_records(ends)
            finally:
                await admin.close()

        asyncio.run(delete())

    def recreate(self, name, partitions, **config):
        self.delete(name)
        self.create(name, partitions, **config)

    def settings(self):
        """For the product's functions, called in the test's own process."""
        return settings.load(bootstrap_servers=self.bootstrap_servers, prefix=self.prefix)

    def configure(self, name, config):
        entries = [
            ConfigEntry(key, str(value), incremental_operation=AlterConfigOpType.SET) for key, value in config.items()
        ]
        resource = ConfigResource("topic", self.topic(name), incremental_configs=entries)
        self.admin.incremental_alter_configs([resource])[resource].result()

    def drain(self, *inputs, seconds=90):
        """Waits until the workers have committed all input so far, and all the facts that came of it."""

        def logs():
            return "the backlog:\n" + "\n".join(process.stderr for process in self.processes)

        # Ticks never stop coming, so the ends are taken once. A fact may make one more, for another shard.
        for name in (*inputs, "events", "facts", "facts"):
            ends = [end for _, end in self.offsets(name)]
            wait_for(partial(self.has_committed, name, ends), logs, seconds)

    def close(self):
        for process in self.processes:
            if process.alive:
                process.kill()

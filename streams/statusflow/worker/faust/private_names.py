"""Lists every private name of Faust and aiokafka that statusflow reads, sets or overrides.

They are why both libraries are pinned exactly. A test fails if one of them goes, or if the source uses one that is not
listed. They are used in `hooks` and `fetching`. The producer's are used in `kafka.connection`, and the admin client's
in `kafka.topics` and `doctor.acls`.
"""

PRIVATE_NAMES: dict[str, tuple[str, ...]] = {
    "faust.app.base:App": ("_fetcher",),
    "faust.assignor.partition_assignor:PartitionAssignor": ("_protocol_assignments",),
    "faust.tables.recovery:Recovery": ("_generation_id",),
    "faust.tables.table:Table": ("_new_store",),
    "faust.transport.drivers.aiokafka:Consumer": ("_getmany", "_new_consumer_thread", "_thread"),
    "faust.transport.drivers.aiokafka:AIOKafkaConsumerThread": (
        "_consumer",
        "_create_worker_consumer",
        "_ensure_consumer",
    ),
    "aiokafka.consumer.consumer:AIOKafkaConsumer": ("_coordinator", "_fetcher", "_subscription"),
    "aiokafka.consumer.group_coordinator:GroupCoordinator": ("_pending_exception",),
    "aiokafka.producer.producer:AIOKafkaProducer": ("_message_accumulator",),
    "aiokafka.producer.message_accumulator:MessageAccumulator": ("_batch_ttl",),
    "aiokafka.admin.client:AIOKafkaAdminClient": ("_send_request",),
    "aiokafka.consumer.fetcher:FetchResult": ("_partition_records", "_topic_partition", "_update_position"),
    "aiokafka.consumer.fetcher:PartitionRecords": ("_records", "_tp", "_unpack_records"),
    "aiokafka.record.default_records:_DefaultRecordBatchPy": ("_buffer", "_maybe_uncompress"),
    "aiokafka.record.memory_records:_MemoryRecordsPy": ("_next_slice",),
}

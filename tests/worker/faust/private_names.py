"""Lists every private name of Faust and aiokafka that statusflow uses, and all that it overrides or replaces there.

They are why both libraries are pinned exactly. A test fails if one of them goes or changes, or if the source uses one
that is not listed. They are used in `hooks` and `fetching`. The producer's are used in `kafka.connection`, and the
admin client's in `kafka.topics` and `doctor.acls`.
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

OVERRIDES: dict[str, dict[str, str | None]] = {
    "faust.app.base:App": {
        "__init__": "def (id, *, monitor, config_source, loop, beacon, **options)",
        "BootStrategy": None,
        "on_first_start": "async def ()",
        "on_rebalance_end": "def ()",
    },
    "faust.app.base:BootStrategy": {"enable_kafka_producer": None},
    "faust.assignor.partition_assignor:PartitionAssignor": {
        "name": None,
        "assign": "def (cluster, member_metadata)",
        "_protocol_assignments": "def (assignments, cl_distribution, tp_distribution, topic_groups)",
    },
    "faust.serializers.schemas:Schema": {"loads_value": "def (app, message, *, loads, serializer)"},
    "faust.stores.memory:Store": {
        "persisted_offset": "def (tp)",
        "apply_changelog_batch": "def (batch, to_key, to_value)",
        "on_recovery_completed": "async def (active_tps, standby_tps)",
    },
    "faust.tables.table:Table": {"_new_store": "def ()"},
    "faust.transport.drivers.aiokafka:AIOKafkaConsumerThread": {"_create_worker_consumer": "def (transport)"},
    "faust.transport.drivers.aiokafka:Consumer": {
        "_new_consumer_thread": "def ()",
        "on_partitions_revoked": "async def (revoked)",
        "on_partitions_assigned": "async def (assigned, generation_id)",
        "_getmany": "async def (active_partitions, timeout)",
        "verify_all_partitions_active": "async def ()",
    },
    "aiokafka.consumer.fetcher:FetchResult": {"getall": "def (max_records)"},
    "aiokafka.consumer.fetcher:PartitionRecords": {"_unpack_records": "def ()"},
    "aiokafka.record.default_records:_DefaultRecordBatchPy": {"_maybe_uncompress": "def ()"},
    "aiokafka.record.memory_records:_MemoryRecordsPy": {
        "has_next": "def ()",
        "next_batch": "def (_min_slice, _magic_offset)",
    },
}
"""The overrides, by base class. A method has its signature in that class, and any other attribute has None."""

_DECODERS: dict[str, str | None] = dict.fromkeys(("gzip_decode", "lz4_decode", "zstd_decode"), "def (payload)")

REPLACED: dict[str, dict[str, str | None]] = {
    "faust.transport.drivers.aiokafka:Transport": {"Consumer": None},
    "aiokafka.consumer.fetcher": dict.fromkeys(("MemoryRecords", "PartitionRecords", "FetchResult")),
    "aiokafka.record.default_records": _DECODERS,
    "aiokafka.record._crecords.default_records": _DECODERS,
}
"""The attributes that statusflow replaces, by the class or module that holds them."""

"""A ceiling: aiokafka reading the input and doing nothing with it. Prints CPU and wall seconds."""

import asyncio
import sys
import time

from aiokafka import AIOKafkaConsumer

from benchmarks.peers import shared


async def main(count: int) -> None:
    async with AIOKafkaConsumer(
        f"{shared.PREFIX}.events", bootstrap_servers=shared.BROKER, auto_offset_reset="earliest"
    ) as consumer:
        cpu, wall = time.process_time(), time.perf_counter()
        while count > 0:
            count -= sum(map(len, (await consumer.getmany(timeout_ms=1000)).values()))
        print(time.process_time() - cpu, time.perf_counter() - wall)


asyncio.run(main(int(sys.argv[1])))

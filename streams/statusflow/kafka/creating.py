"""Creates topics, also on a managed Kafka that lets only some settings be chosen."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from statusflow.errors import StatusflowError
from statusflow.kafka import connection

NEEDED = "cleanup.policy"
WITHOUT = {
    "max.message.bytes": "An object that is larger than the topic takes is left out, and named",
    "message.timestamp.type": "Timers then go by the clocks of the senders",
    "min.compaction.lag.ms": "A worker that freezes and wakes may then leave a stale row, if compaction is quicker",
    "min.insync.replicas": "If that default is 1, a lost disk can lose changes",
    "segment.ms": "Compaction then comes later, and recovery reads more",
}
"""The settings that a topic can do without, each with the consequence of leaving it out."""
_SECOND_BEST = {"max.message.bytes": [str(8 * 2**20)]}
_REFUSALS = (errors.PolicyViolationError, errors.InvalidConfigurationError, errors.InvalidRequestError)

log = logging.getLogger(__name__)


class TopicError(StatusflowError):
    """A topic is missing or set up wrongly."""


@dataclass(frozen=True)
class TopicPlan:
    name: str
    partitions: int
    replication: int
    config: Mapping[str, str]


async def create(admin: AIOKafkaAdminClient, plans: Sequence[TopicPlan]) -> None:
    failed = await _try(admin, plans)
    if refused := [plan for plan in plans if isinstance(failed.get(plan.name), _REFUSALS)]:
        failed = {name: error for name, error in failed.items() if not isinstance(error, _REFUSALS)}
        failed |= await _try(admin, await _allowed(admin, refused))
    for name, error in failed.items():
        remedy = "`statusflow topics --print` gives what an administrator must create"
        raise TopicError(f"cannot create {name}: {connection.describe(error)}. {remedy}")


async def _allowed(admin: AIOKafkaAdminClient, plans: Sequence[TopicPlan]) -> list[TopicPlan]:
    """Finds the settings that Kafka allows.

    Each service words its refusals differently, so each is tried in a dry run.
    """
    bare = [replace(plan, config={NEEDED: plan.config[NEEDED]}) for plan in plans]
    if await _try(admin, bare, dry_run=True):
        return bare  # creating these fails too, and its error then names the real obstacle
    allowed = {plan.name: plan for plan in bare}
    for setting, consequence in WITHOUT.items():
        left = {plan.name: plan.config[setting] for plan in plans if setting in plan.config}
        asked, first_refusal, instead = dict(left), None, "the broker's default"
        for values in _choices(setting, left):
            tried = [replace(allowed[name], config={**allowed[name].config, setting: values[name]}) for name in left]
            failed = await _try(admin, tried, dry_run=True)
            allowed.update((plan.name, plan) for plan in tried if plan.name not in failed)
            if first_refusal and not failed:
                instead = values[tried[0].name]
            first_refusal, left = first_refusal or failed, {name: asked[name] for name in failed}
            if not left:
                break
        if first_refusal:
            name, error = next(iter(first_refusal.items()))
            text = "Kafka refused %s=%s for %s (%s), and %s is used. %s"
            log.warning(text, setting, asked[name], ", ".join(first_refusal), error, instead, consequence)
    return list(allowed.values())


def _choices(setting: str, asked: Mapping[str, str]) -> Iterator[Mapping[str, str]]:
    if asked:
        yield asked
        yield from (dict.fromkeys(asked, value) for value in _SECOND_BEST.get(setting, ()))


async def _try(
    admin: AIOKafkaAdminClient, plans: Sequence[TopicPlan], *, dry_run: bool = False
) -> dict[str, Exception]:
    """Asks Kafka to create the topics, and gives the errors by topic."""
    new = [NewTopic(plan.name, plan.partitions, plan.replication, topic_configs=dict(plan.config)) for plan in plans]
    answers = (await admin.create_topics(new, validate_only=dry_run)).topic_errors
    fine = (errors.NoError.errno, errors.TopicAlreadyExistsError.errno)
    return {name: errors.for_code(code)(*message) for name, code, *message in answers if code not in fine}

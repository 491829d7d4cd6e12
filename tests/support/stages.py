"""The engine's two stages, one at a time."""

from statusflow.engine.intake import Intake, Rules
from statusflow.engine.policy import Policy
from statusflow.engine.routing import Receipt
from statusflow.engine.stepping import Stepper
from statusflow.envelopes.decode import decode
from tests.support.objects import START

INTAKE, STEPPER = Intake(Policy(), Rules()), Stepper(Policy(), Rules().catalog)


def route(value, offset=0):
    taken = [INTAKE.take(item, Receipt("default", START + offset, 0, offset)) for item in decode(value)]
    assert all(getattr(item, "reason", "") != "InternalError" for item in taken), taken
    return [fact for facts in taken if isinstance(facts, list) for fact in facts]

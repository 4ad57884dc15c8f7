"""Two schedules that are short enough for every `make test`. `make chaos` runs long, seeded ones."""

import pytest

from .schedule import Fault, Kind, Schedule, Target
from .trial import Trial

PLANNED = (
    Fault(1, Kind.RELOAD, Target.LEADER),
    Fault(2, Kind.STOP, Target.LEADER, 1),
    Fault(5, Kind.STOP, Target.ALL, 1),
)
UNPLANNED = (
    Fault(1, Kind.BACKEND_REFUSES, seconds=4),
    Fault(3, Kind.KILL, Target.LEADER, 1),
    Fault(6, Kind.CUT_SECOND, Target.LEADER, 1),
    Fault(8, Kind.FREEZE, Target.LEADER, 2),
    Fault(11, Kind.CUT, Target.LEADER, 1),
    Fault(14, Kind.RESTART_BROKER, seconds=1),
)


# A run that fails waits out the whole time for recovery before it reports.
@pytest.mark.timeout(240)
@pytest.mark.parametrize(
    "schedule", [Schedule(1, 2, 8, PLANNED), Schedule(2, 2, 16, UNPLANNED)], ids=["planned", "unplanned"]
)
def test_nothing_that_the_broker_acknowledged_is_lost(schedule, tmp_path):
    trial = Trial(schedule, tmp_path)
    trial.run()
    if not trial.has_passed:
        pytest.fail(trial.report(), pytrace=False)

from itertools import pairwise

from .schedule import LANES, Kind, seeded

TWENTY = [seeded(seed, 120) for seed in range(1, 21)]


def test_a_seed_always_gives_the_same_schedule():
    assert seeded(7, 120) == TWENTY[6]
    assert len({schedule.faults for schedule in TWENTY}) == 20


def test_each_number_of_gateways_meets_every_fault_and_a_planned_schedule():
    for gateways in (1, 2, 3):
        schedules = [schedule for schedule in TWENTY if schedule.gateways == gateways]
        faults = [fault for schedule in schedules for fault in schedule.faults]
        assert {fault.kind for fault in faults} == set(Kind)
        assert {fault.seconds > 15 for fault in faults if fault.kind is Kind.FREEZE} == {True, False}
        assert any(schedule.is_planned for schedule in schedules)


def test_the_faults_of_a_lane_do_not_overlap():
    for schedule in TWENTY:
        for lane in LANES:
            faults = [fault for fault in schedule.faults if fault.kind in lane]
            assert all(earlier.at + earlier.seconds < later.at for earlier, later in pairwise(faults))

"""The oracle on made-up records: it accepts what the promise allows, and names each kind of breach."""

from copy import deepcopy

import pytest

from .oracle import Oracle, Rule
from .receivers import bodies_in
from .records import INSIDE, OUTSIDE, Arrival, Records, Sent, Way, longitude_of
from .schedule import Fault, Kind, Schedule, Target

PLANNED = Schedule(1, 2, 60, (Fault(5, Kind.STOP, Target.LEADER, 1),))
CRASH = Schedule(1, 2, 60, (Fault(5, Kind.KILL, Target.LEADER, 1),))
NO_BACKEND = Schedule(1, 2, 60, (Fault(5, Kind.BACKEND_REFUSES, seconds=9),))


def body(signal, user, event_id, **fields):
    return {"signal": signal, "room": "vans", "user": user, "event_id": event_id, **fields}


def like(number):
    return body("like", "van", f"like{number}", data={"n": number})


def fix(number, is_inside, user="van"):
    return body("location", user, f"{user}{number}", lat=INSIDE if is_inside else OUTSIDE, lon=longitude_of(number))


def crossing(number, is_inside):
    return fix(number, is_inside) | {"signal": "zone", "inside": is_inside, "event_id": f"crossing{number}"}


def presence(event_id, is_online, user="phone"):
    return body("presence", user, event_id, online=is_online)


REACTION = body("reaction", "van", "reaction", emoji="🎉", data={"n": 4})


class Run:
    """A faultless run, for a test to spoil."""

    def __init__(self):
        van = [("like", None), ("location", False), ("location", True), ("reaction", "🎉"), ("like", None)]
        van += [("location", False), ("location", True), ("like", None)]
        self.sent = []
        for signal, value in van:
            self.send("van", signal, value)
        for is_online in (True, False, True):
            self.send("phone", "presence", is_online)
        self.output = [like(1), fix(2, False), fix(3, True), crossing(3, True), REACTION, like(5)]
        self.output += [fix(6, False), crossing(6, False), fix(7, True), crossing(7, True), like(8)]
        self.output += [presence("p1", True), presence("p2", False), presence("p3", True)]
        self.other_output = deepcopy(self.output)
        self.retained = {
            ("van", "location"): fix(7, True),
            ("van", "zone"): crossing(7, True),
            ("phone", "presence"): presence("p3", True),
        }
        self.count(3)
        self.earlier_totals = [Arrival(3, {"like": 1})]

    def send(self, user, signal, value=None, way=Way.TOPIC, is_acknowledged=True):
        number = 1 + sum(sent.user == user for sent in self.sent)
        self.sent.append(Sent(2 * number, way, user, number, signal, value, None, is_acknowledged))

    def arrive(self, *bodies):
        self.output += bodies
        self.other_output += bodies

    def count(self, likes):
        self.totals = {holder: {"like": likes, "🎉": 1} for holder in ("gateway 1", "gateway 2")}

    def breaches(self, schedule=CRASH):
        outputs = {"the URL": self.output, "the topic": self.other_output}
        arrivals = {name: [Arrival(*pair) for pair in enumerate(bodies)] for name, bodies in outputs.items()}
        records = Records(self.sent, arrivals, {"our broker": self.retained}, self.totals, self.earlier_totals)
        return Oracle(records, schedule).breaches()

    def rules(self, schedule=CRASH):
        return {breach.rule for breach in self.breaches(schedule)}


@pytest.fixture
def run():
    return Run()


def test_a_faultless_run_passes(run):
    assert run.breaches(PLANNED) == run.breaches(CRASH) == []


@pytest.mark.parametrize(
    ("lost", "words"),
    [
        (like(5), "van #5 like, sent at 10.00"),
        (REACTION, "van #4 reaction 🎉, sent at 8.00"),
        (fix(3, True), "van #3 location inside, sent at 6.00"),
        (crossing(6, False), "van #6 zone leave, sent at 12.00"),
    ],
)
def test_what_one_output_misses_is_named(run, lost, words):
    run.output.remove(lost)
    assert [(each.rule, each.place, each.detail) for each in run.breaches()] == [(Rule.MISSING, "the URL", words)]


@pytest.mark.parametrize("late", [like(1), fix(3, True), crossing(3, True)])
def test_a_first_arrival_out_of_its_users_order(run, late):
    run.output.remove(late)
    run.output.append(late)
    assert run.rules() == {Rule.DISORDERED}


@pytest.mark.parametrize(
    "invention",
    [
        like(99),
        like(1) | {"user": "stranger", "event_id": "new"},
        like(1) | {"room": "other"},
        REACTION | {"emoji": "🔥", "event_id": "new"},
        fix(2, True) | {"event_id": "new"},
        crossing(2, False),
        crossing(6, False) | {"reason": "ended"},
        body("location", "van", "new", ended=True),
        presence("new", False, user="van"),
        *bodies_in(b"nonsense"),
        *bodies_in(b'{"signal":"like"}', is_batch=True),
    ],
)
def test_what_nobody_caused_is_invented(run, invention):
    run.output.append(invention)
    assert run.rules() == {Rule.INVENTED}


def test_a_flicker_of_presence_is_invented(run):
    run.output += [presence("p4", False), presence("p5", True)]
    assert run.rules() == {Rule.INVENTED}


def test_a_device_of_the_second_broker_may_leave_with_the_link_and_return(run):
    run.send("far", "presence", True, Way.SECOND)
    run.arrive(presence("f1", True, "far"), presence("f2", False, "far"), presence("f3", True, "far"))
    run.retained["far", "presence"] = presence("f3", True, "far")
    assert run.rules() == set()
    # Whoever drops repeats would never hear of this return.
    run.output[-1] = presence("f1", True, "far")
    assert run.rules() == {Rule.PRESENCE}


@pytest.mark.parametrize("repeat", [like(1), fix(2, False), crossing(3, True), presence("p3", True)])
def test_a_repeat_is_allowed_after_a_crash_but_not_after_a_planned_stop(run, repeat):
    run.output.append(repeat)
    assert run.rules(CRASH) == set()
    assert run.rules(PLANNED) == {Rule.REPEATED}


def test_a_planned_stop_does_not_announce_a_user_again(run):
    run.output.append(presence("p4", True))
    assert run.rules(PLANNED) == {Rule.REPEATED}


def test_a_repeat_under_another_id(run):
    run.output.append(crossing(3, True) | {"event_id": "new"})
    assert run.rules() == {Rule.NEW_ID}


def test_one_id_for_a_fix_and_its_crossing(run):
    run.output[3]["event_id"] = run.output[2]["event_id"]
    assert run.rules() == {Rule.SHARED_ID}


def test_a_body_without_an_id(run):
    del run.output[0]["event_id"]
    assert run.rules() == {Rule.NO_ID}


def test_a_change_that_was_undone_may_be_left_out_but_not_the_last(run):
    run.output.pop()
    assert run.rules() == {Rule.PRESENCE}
    run.output.pop()
    assert run.rules() == set()
    run.output.pop()
    assert run.rules() == {Rule.PRESENCE}


def test_a_stale_repeat_must_not_be_the_last_word(run):
    run.output.append(presence("p2", False))
    assert run.rules() == {Rule.PRESENCE}


@pytest.mark.parametrize(
    ("key", "held"),
    [
        (("van", "location"), fix(6, False)),
        (("van", "location"), None),
        (("van", "zone"), None),
        (("phone", "presence"), presence("p2", False)),
        (("phone", "presence"), None),
        (("phone", "location"), fix(1, False, "phone")),
        (("stranger", "presence"), presence("new", True, "stranger")),
    ],
)
def test_a_retained_output_that_ends_false(run, key, held):
    run.retained[key] = held
    assert run.rules() == {Rule.RETAINED}


def test_a_visit_that_has_ended_must_be_cleared(run):
    run.send("van", "location", False)
    run.arrive(fix(9, False), crossing(9, False))
    run.retained["van", "location"] = fix(9, False)
    assert run.rules() == {Rule.RETAINED}
    del run.retained["van", "zone"]
    assert run.rules() == set()


def test_the_position_of_an_app_ends_with_it(run):
    for signal, value in [("presence", True), ("location", False), ("presence", False)]:
        run.send("app", signal, value, Way.SOCKETIO)
    run.arrive(fix(2, False, "app"), body("location", "app", "end", ended=True))
    assert run.rules() == set()
    run.retained["app", "location"] = fix(2, False, "app")
    assert run.rules() == {Rule.RETAINED}


def test_what_was_not_acknowledged_may_arrive_or_not(run):
    run.send("van", "location", False, is_acknowledged=False)
    run.send("phone", "presence", False, is_acknowledged=False)
    run.send("fan", "like", is_acknowledged=False)
    assert run.rules(PLANNED) == set()
    run.arrive(fix(9, False), crossing(9, False), presence("p4", False), like(1) | {"user": "fan", "event_id": "fan"})
    run.retained = {("van", "location"): fix(9, False), ("phone", "presence"): presence("p4", False)}
    run.count(4)
    assert run.rules(PLANNED) == set()


@pytest.mark.parametrize(
    ("likes", "schedule", "rules"),
    [
        (4, CRASH, {Rule.TOTALS_OVER}),
        (2, PLANNED, {Rule.TOTALS_SHORT}),
        (2, NO_BACKEND, {Rule.TOTALS_SHORT}),
        (2, CRASH, set()),
        (1, CRASH, {Rule.TOTALS_SHORT}),
    ],
)
def test_totals_are_never_over_and_a_second_short_at_most(run, likes, schedule, rules):
    run.count(likes)
    assert run.rules(schedule) == rules


def test_totals_that_were_over_for_a_moment(run):
    run.earlier_totals.append(Arrival(4, {"like": 2}))
    assert run.rules() == {Rule.TOTALS_OVER}


@pytest.mark.parametrize("other", [{"like": 2, "🎉": 1}, None])
def test_totals_that_differ_between_gateways(run, other):
    run.totals["gateway 2"] = other
    assert run.rules() == {Rule.TOTALS_DIFFER}

from .oracle import Rule
from .recording import judge
from .records import Sent, Way


def test_a_fix_that_is_missing_made_up_or_stored_twice_is_a_breach():
    sent = [Sent(0, Way.TOPIC, "van", number, "location", is_acknowledged=number < 3) for number in range(4)]
    assert judge([("van", 0), ("van", 1), ("van", 2)], sent) == []
    breaches = judge([("van", 0), ("van", 0), ("van", 2), ("van", 9)], sent)
    assert [breach.rule for breach in breaches] == [Rule.MISSING, Rule.INVENTED, Rule.STORED_TWICE]

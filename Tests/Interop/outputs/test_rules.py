"""What `gangway check` and `gangway try` say of an output."""

import subprocess

import pytest

from harness import GANGWAY

URL = "url: 'https://ops:hunter2@example.com/hooks?key=sesame'"


@pytest.fixture
def run(tmp_path):
    def run(rule, *words):
        inputs = "inputs: [{ topic: 'in/{user}/depot', signal: like, room: lobby }]"
        zones = "depot: { lat: 1, lon: 2, radius: 80 }, yard: { lat: 3, lon: 4, radius: 80 }"
        rooms = f"rooms: {{ lobby: {{ zones: {{ {zones} }} }} }}"
        (tmp_path / "bridge.yml").write_text(f"outputs: [{{ {rule} }}]\n{inputs}\n{rooms}\n")
        result = subprocess.run([GANGWAY, *words], cwd=tmp_path, capture_output=True, text=True, timeout=10)
        assert "hunter2" not in result.stdout + result.stderr and "sesame" not in result.stdout + result.stderr
        return result

    return run


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("room: lobby", "Give a 'topic' or a 'url'"),
        (f"{URL}, topic: a", "is given beside 'topic'"),
        ("url: 'ftp://ops:hunter2@example.com'", "is not an HTTP URL"),
        (f"{URL}, retain: true", "'outputs.retain' is only for an output with a 'topic'"),
        ("url: 'https://example.com/vans/{user}'", "holds a placeholder"),
        ("topic: a, secret: sesame", "'outputs.secret' is only for an output with a 'url'"),
        (f"{URL}, secret: whsec_sesame!", "has no base64"),
        (f"{URL}, batch: 10, format: text", "this output posts text"),
        ("topic: a, batch: 10", "'outputs.batch' is only for an output with a 'url'"),
        ("topic: a, retry: 1h", "sends events to a 'broker' at QoS 1"),
        (f"{URL}, ca: bridge.yml", "cannot load the CA file"),
        ("topic: a, signals: entered", "online, offline, location, late, zone, enter, leave, stats"),
        ("topic: a, zones: depot", "Add zone, enter or leave"),
        ("topic: a, signals: zone, zones: depto", "no zone of any room. Did you mean 'depot'?"),
        ("topic: a, signals: zone, zones: depot, room: vans", "Give the room vans 'zones'"),
        ("topic: a, signals: stats, format: pusher", "has no message for stats"),
        ("topic: 'a/{user}', signals: stats", "holds {user}, which stats does not have"),
        ("topic: 'a/{zone}', signals: [like, zone]", "holds {zone}, which like does not have"),
        ("topic: 'a/{user}', signals: zone, retain: true", "Put {zone} in it"),
        ("topic: 'a/{user}/{zone}', signals: leave, retain: true", "nothing to keep"),
        ("topic: '{zone}/{room}/like', signals: zone", "under the root"),
        ("topic: 'in/{user}/{zone}', signals: zone", "could feed the input"),
        ("topic: a, format: text, payload: x", "is given beside 'format'"),
        ("topic: a, content: text", "with a 'payload'"),
        ("topic: a, payload: '{likes}'", "holds {likes}, which none of its signals has. Add stats"),
        ("topic: a, payload: '{usr} left'", "unknown placeholder {usr}. Did you mean 'user'?"),
        ("topic: a, payload: 'hi { user }'", "unknown placeholder { user }"),
        ("topic: a, payload: '{user.name}'", "unknown placeholder {user.name}"),
        ("topic: a, payload: 'hi {{user}}'", "two braces"),
        ("topic: a, payload: 'hi {user'", "does not close {user"),
        ("topic: a, payload: '{data.a[*]}'", "is no path"),
        ("topic: a, payload: '{\"a\":{user}'", "at its end"),
        ("topic: a, payload: '{who:{user}}'", "at 'who:{user}}'"),
        ("topic: a, payload: '[{lat}0]'", "at '0]'"),
        ("topic: a, payload: '{{user}:1}'", "cannot give valid JSON"),
        ("topic: a, payload: '[\"\\{user}\"]'", "a backslash before {user}"),
        ("topic: a, payload: '[alert] {user}'", "add 'content: text'"),
        ('topic: a, payload: {"a": 1}', "in quotes"),
    ],
)
def test_a_faulty_output_is_refused_with_its_cause(run, rule, cause):
    result = run(rule, "check")
    assert result.returncode != 0
    assert cause in result.stderr and len(result.stderr.splitlines()) == 1, result.stderr


@pytest.mark.parametrize(
    ("rule", "message", "line"),
    [
        (f"{URL}, payload: '{{user}} {{event}}'", "presence/a off", "POST https://example.com:443 a offline"),
        (f"{URL}, signals: offline", "presence/a on", "nothing: online is not among its signals"),
        ("topic: l, signals: stats, payload: '{\"b\":{likes}}'", "like/a 1", 'within a second: l {"b":1}'),
        ("topic: 'at/{zone}', signals: zone, payload: '{user}'", "location/a 1,2", "at/depot a"),
        (
            "topic: at, signals: zone, zones: yard",
            'zone/depot/a {"inside":true}',
            "nothing: depot is not among its zones",
        ),
    ],
)
def test_try_shows_what_would_be_sent(run, rule, message, line):
    assert run(rule, "try", *f"live/lobby/{message}".split()).stdout.splitlines()[-1] == f"  output 1  {line}"

"""Reading rooms and sending to them over plain HTTP."""

import json
import subprocess
import time

import pytest
import requests
import socketio

from harness import GANGWAY, PATIENCE, Gateway, wait_until
from harness.faults import leader_of
from harness.web import API_KEY, SECRET, WebClient, token, vans


@pytest.fixture
def gateway(start_gateway):
    return start_gateway(vans(socketio={}) | {"socketio": {"secret": SECRET}})


def park(publisher, user, lat=52.1, **fields):
    publisher.publish(f"live/vans/presence/{user}", {"online": True, **fields}, retain=True)
    publisher.publish(f"live/vans/location/{user}", {"lat": lat, "lon": 5.2, "battery": 80}, retain=True)


def test_a_backend_asks_where_a_van_is(broker, gateway):
    backend = WebClient(gateway)
    park(broker, "van%2F12", name="Van 12")
    van = wait_until(lambda: (found := backend.find("van%2F12")).get("position") and found, "the van")

    position = {"lat": 52.1, "lon": 5.2, "data": {"battery": 80}}
    assert van.pop("last_seen")
    assert van == {"user": "van/12", "name": "Van 12", "online": True, "position": position, "zones": []}
    room = backend.get()
    assert [member["name"] for member in room["members"]] == ["Van 12"] and room["stats"] == {"members": 1}
    assert room["positions"] == [{"signal": "location", "room": "vans", "user": "van/12", **position}]
    [feature] = backend.get("/positions")["features"]
    assert feature["geometry"] == {"type": "Point", "coordinates": [5.2, 52.1]} and feature["id"] == "van/12"
    assert backend.request("GET", "/users/nobody").status_code == 404


def test_pages_hold_everyone_once(broker, gateway):
    fleet, backend = broker.watch(), WebClient(gateway)
    users = [f"é&{number}" for number in range(45)]
    for user in users:
        park(fleet, user)
    gateway.settle()

    for path, key, field in [("", "members", "user"), ("", "positions", "user"), ("/positions", "features", "id")]:
        pages = [backend.get(f"{path}?limit=7")]
        while "next" in pages[-1]:
            pages.append(backend.get(pages[-1]["next"].removeprefix("/rooms/vans")))
        assert [item[field] for page in pages for item in page[key]] == sorted(users) and len(pages) == 7


def test_who_may_do_what(gateway):
    ana, follower = token("ana"), token(follow="van1")
    for credential, method, path, status, cause in [
        (None, "GET", "", 401, "Authorization"),
        ("guess", "GET", "", 401, "neither the API key"),
        (None, "GET", f"?token={API_KEY}", 401, "never the API key"),
        (token("ana", seconds=-1), "GET", "/events", 401, "expired"),
        (ana[:-2], "GET", "", 401, "signature"),
        (token("ana", room="yard"), "GET", "", 403, "another room"),
        (ana, "POST", "/like/bo", 403, "another user"),
        (ana, "PUT", "/bans/bo", 403, "API key"),
        (follower, "POST", "/like", 403, "sends nothing"),
        (follower, "GET", "/track?lat=1&lon=2", 403, "sends nothing"),
        (follower, "GET", "/events?present", 403, "present"),
        (follower, "GET", "/users/nobody", 403, "another user"),
        (API_KEY, "POST", "/location/van1", 400, ""),
        (API_KEY, "POST", "/presence", 400, "needs a user"),
        (API_KEY, "GET", "?limit=0", 400, "limit"),
        (API_KEY, "GET", "/like", 405, "POST"),
        (API_KEY, "GET", "/nothing", 404, "no such route"),
        (None, "GET", f"/track&token={API_KEY}", 404, "no such route"),
        (API_KEY, "GET", "2", 404, "no http entry"),
    ]:
        response = WebClient(gateway, credential).request(method, path, data="far" if "location" in path else None)
        assert (response.status_code, cause in response.json()["error"]) == (status, True), (method, path)
    assert WebClient(gateway, None).request("GET", f"?token={ana}").ok
    assert not any(secret in gateway.log for secret in (API_KEY, ana[:-2], follower))


def test_a_follow_token_shows_nobody_else_anywhere(broker, gateway):
    made = subprocess.run(
        [GANGWAY, "token", "-c", gateway.config_path, "--door", "http", "--room", "vans", "--follow", "van1"],
        capture_output=True,
        text=True,
        check=True,
    )
    customer = WebClient(gateway, made.stdout.strip())
    park(broker, "van1")
    park(broker, "other")
    gateway.settle()
    stream = customer.listen()
    seen = [stream.expect("snapshot").data, customer.get(), customer.get("/positions"), customer.find("van1")]
    assert all("van1" in json.dumps(answer) for answer in seen)

    for topic, payload in [("like/other", ""), ("like/van1", ""), ("location/other", "1,2"), ("presence/other", "off")]:
        broker.publish(f"live/vans/{topic}", payload)
    broker.publish("live/vans/location/van1", "3,4")
    broker.publish("live/vans/presence/van1", "offline", retain=True)
    events = [stream.inbox.next() for _ in range(3)]
    assert [(event.name, event.data["user"]) for event in events] == [("location", "van1")] * 2 + [("presence", "van1")]
    assert "other" not in json.dumps(seen) and "stats" not in seen[1]

    with pytest.raises(socketio.exceptions.ConnectionError):
        gateway.socketio_app(room="vans", auth={"token": token("customer", follow="van1")})


def test_what_is_posted_reaches_devices_and_apps(broker, gateway):
    watcher, app = broker.watch("live/vans/#"), gateway.socketio_app("bo", "vans")
    ana = WebClient(gateway, token("ana", name="Ana"))
    assert ana.post("/reaction", '{"emoji":"🎉","user":"forged"}').json() == {"ok": True}
    watcher.expect("live/vans/reaction/ana", emoji="🎉", name="Ana", via="http")
    app.expect("reaction")

    batch = '[{"user":"van1","lat":1,"lon":2},{"user":"van2","lat":99,"lon":200},{"user":"van3","lat":3,"lon":4}]'
    refused = WebClient(gateway).post("/location", batch)
    assert refused.status_code == 400 and "1 of its 3" in refused.text
    assert set(broker.retained("live/vans/location/#")) == {"live/vans/location/van1", "live/vans/location/van3"}


def test_a_posted_position_and_presence_outlast_the_gateway(broker, gateway):
    backend = WebClient(gateway)
    assert backend.post("/presence/van1", "online").ok and backend.post("/location/van1", "52.1,5.2").ok
    gateway.restart()
    van = backend.find("van1")
    assert van["online"] and van["position"]["lat"] == 52.1

    assert backend.post("/presence/van1", "offline").ok
    wait_until(lambda: not backend.find("van1"), "the van to go")
    assert broker.retained("live/vans/presence/#") == {}


def test_a_backend_ends_a_customers_access(broker, gateway):
    backend, customer = WebClient(gateway), WebClient(gateway, token("customer", follow="van1"))
    stream = customer.listen()
    stream.expect("snapshot")
    assert backend.request("PUT", "/bans/customer").ok
    assert "banned" in stream.expect("end").data["reason"]
    assert [customer.request("GET", path).status_code for path in ("", "/events", "/users/van1")] == [403] * 3

    assert backend.request("DELETE", "/bans/customer").ok
    wait_until(lambda: customer.request("GET").ok, "the ban to be lifted")
    assert backend.request("PUT", "/bans/ana", json={"state": "mute"}).ok
    assert backend.request("PUT", "/bans/bo", json={"until": "2999-01-01T00:00:00Z"}).ok
    wait_until(lambda: "muted" in WebClient(gateway, token("ana")).post("/like").text, "the mute")


def test_lists_rates_and_guests(broker, start_gateway):
    lists = {"open": True, "send": ["like"], "receive": ["like", "presence"]}
    gateway = start_gateway(vans(lists) | {"limits": {"messages_per_second": 3}})
    guest = WebClient(gateway, None)
    park(broker, "van1")
    gateway.settle()

    assert guest.get()["positions"] == [] == guest.get("/positions")["features"]
    assert guest.find("van1")["position"] is None and WebClient(gateway).find("van1")["position"]
    assert [guest.post(path, "1,2").status_code for path in ("/like", "/reaction", "/location")] == [200, 403, 401]
    wait_until(lambda: guest.request("GET").status_code == 429, "the rate to be reached")
    customer = WebClient(gateway, token(follow="van1"))
    wait_until(lambda: customer.request("GET").status_code == 429, "the customer's rate to be reached")
    assert [WebClient(gateway, token("van1")).post("/like").status_code for _ in range(3)] == [200] * 3


def test_only_a_token_lets_a_like_be_large(start_gateway):
    gateway = start_gateway(vans({"open": True}))
    fitting, large = (f'{{"x":"{"y" * (size - 8)}"}}' for size in (1024, 1025))
    assert [WebClient(gateway, None).post("/like", body).status_code for body in (fitting, large)] == [200, 413]
    assert WebClient(gateway, token("ana")).post("/like", large).status_code == 200


def test_trackers(broker, start_gateway):
    gateway = start_gateway(vans({"timeout": "10m"}))
    url, now = f"{gateway.url}/rooms/vans/track", int(time.time())
    stamp = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(now))
    coords = {"latitude": 52.1, "longitude": 5.2, "speed": 5.144, "heading": -1, "accuracy": 6}
    fix = "lat=52.1&lon=5.2"
    owntracks = {"_type": "location", "lat": 52.1, "lon": 5.2, "tst": now, "vel": 18.52, "acc": 6}
    for user, method, query, options, answer in [
        ("osmand", "GET", f"token={token('osmand')}&{fix}&timestamp={now}000&speed=5.144&hdop=6", {}, ""),
        ("seven", "POST", f"token={token('seven')}&id=x&{fix}&timestamp={now}&speed=10&accuracy=6", {}, ""),
        ("ten", "POST", f"token={token('ten')}", {"data": f"id=x&{fix}&timestamp={now}&speed=10&accuracy=6"}, ""),
        (
            "nine",
            "POST",
            "",
            {"auth": ("", API_KEY), "json": {"device_id": "nine", "location": {"timestamp": stamp, "coords": coords}}},
            "",
        ),
        ("own", "POST", "u=x", {"auth": ("x", token("own")), "json": owntracks}, "[]"),
    ]:
        response = requests.request(method, f"{url}?{query}", timeout=PATIENCE, **options)
        assert (response.status_code, response.text) == (200, answer), user
        gateway.settle()
        found = WebClient(gateway).find(user)
        assert found["online"] and found["position"] == {
            "lat": 52.1,
            "lon": 5.2,
            "accuracy": 6,
            "speed": 5.144,
            "time": stamp,
        }

    phone = WebClient(gateway, token("osmand"))
    for nothing_new in [f"?lat=1&lon=1&timestamp={now - 60}", "?lat=0&lon=0", "?lat=1&lon=1&valid=false", "?batt=5"]:
        assert phone.request("GET", f"/track{nothing_new}").ok
    assert phone.request("POST", "/track", json={"_type": "waypoint", "lat": 1, "lon": 1}).text == "[]"
    gateway.settle()
    assert phone.find("osmand")["position"]["lat"] == 52.1
    assert "out of range" in phone.request("GET", "/track?lat=200&lon=1").text


def test_reads_are_right_on_a_gateway_that_did_not_have_the_room(broker, start_gateway):
    fleet = broker.watch()
    for number in range(100):
        park(fleet, f"van{number}")
    gateways = [start_gateway(vans()) for _ in range(3)]
    leader_of(*gateways)
    room = WebClient(gateways[2]).get()
    assert len(room["members"]) == len(room["positions"]) == 100


def test_without_the_broker_nobody_is_told_nobody(broker):
    broker.stop()
    backend = WebClient(Gateway(broker, vans()).start(ready=False))
    assert [backend.request("GET", path).status_code for path in ("", "/positions", "/users/van1")] == [503] * 3
    assert backend.post("/like").status_code == 503
    later = backend.request("GET", "/events")
    assert later.status_code == 200 and later.text.startswith("retry: ") and "snapshot" not in later.text

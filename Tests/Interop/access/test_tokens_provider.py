"""Tokens from an OpenID Connect provider, on both doors."""

import hmac
import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import requests
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from jwt.utils import base64url_encode

from harness import GANGWAY, PATIENCE, Gateway, wait_until
from harness.engineio_wire import open_websocket
from harness.provider import AUDIENCE, ISSUER, Provider, SigningKey
from harness.web import SECRET, WebClient
from harness.web import token as backend_token

RSA, EC = SigningKey("rsa", "RS256"), SigningKey("ec", "ES256")
UNKNOWN, CANNOT_ASK = "none of the provider's keys", "the provider cannot be asked"


def configuration(name, jwks):
    """The room `vans` takes anyone who is signed in, and `ops` only a token that names it."""
    rooms = {"vans": {name: {"signed_in": True}}, "ops": {name: {}}}
    if name == "socketio":
        for room, entry in rooms.items():
            entry[name]["namespace"] = f"/{room}"
    return {name: {"secret": None, "jwks": jwks}, "rooms": {"{room}": None, **rooms}}


class Door:
    def __init__(self, name, start_gateway):
        self.name, self._start_gateway = name, start_gateway

    def start(self, provider, *, fetched=True, **jwks):
        self.gateway = self._start_gateway(configuration(self.name, provider.settings | jwks))
        if fetched:
            wait_until(lambda: self.gateway.metric("key_fetches_total"), "the first fetch")
        return self.gateway

    def refusal(self, token, room="vans"):
        """The status, which only HTTP has, and the reason. Nothing if the token is let in."""
        if self.name == "http":
            headers = {"Authorization": f"Bearer {token}"}
            response = requests.get(f"{self.gateway.url}/rooms/{room}", headers=headers, timeout=PATIENCE)
            return None if response.ok else (response.status_code, response.text)
        with closing(open_websocket(self.gateway)) as socket:
            socket.recv()
            socket.send(f"40/{room},{json.dumps({'token': token})}")
            answer = socket.recv()
        return None if answer.startswith("40") else (None, answer)

    def admits(self, token, room="vans"):
        __tracebackhide__ = True
        assert self.refusal(token, room) is None

    def refuses(self, token, reason, status=401, room="vans"):
        __tracebackhide__ = True
        refusal = self.refusal(token, room)
        assert refusal, f"it was let in, despite: {reason}"
        assert reason in refusal[1]
        assert refusal[0] in (status, None)


@pytest.fixture(params=["http", "socketio"])
def door(request, start_gateway):
    return Door(request.param, start_gateway)


@pytest.fixture
def http(start_gateway):
    return Door("http", start_gateway)


@pytest.fixture
def provider(scope):
    return Provider(scope, RSA, EC)


def with_header(token, header, sign=lambda _: b""):
    signed = base64url_encode(json.dumps(header).encode()) + b"." + token.split(".")[1].encode()
    return (signed + b"." + base64url_encode(sign(signed))).decode()


def test_every_algorithm_admits_its_own_key_and_no_other(scope, door):
    names = [family + size for family in ("RS", "PS", "ES") for size in ("256", "384", "512")]
    keys = [SigningKey(name, name) for name in names]
    provider = Provider(scope, *keys)
    door.start(provider)
    for key in keys:
        door.admits(key.token())
        door.refuses(SigningKey(key.algorithm, key.algorithm).token(), "signature is wrong")
        for size in (0, 1, 63, 255, 600):
            header = {"alg": key.algorithm, "kid": key.algorithm}
            door.refuses(with_header(key.token(), header, lambda _, size=size: b"\1" * size), "signature is wrong")
    assert provider.fetches == 1


def test_the_claims_are_checked_before_the_signature(door, provider):
    gateway = door.start(provider)
    for claims, reason in [
        ({"iss": ISSUER.rstrip("/")}, "jwks.issuer"),
        ({"iss": None}, "jwks.issuer"),
        ({"iss": [ISSUER]}, "jwks.issuer"),
        ({"aud": AUDIENCE + "r"}, "jwks.audience"),
        ({"aud": ["other", "another"]}, "jwks.audience"),
        ({"aud": None}, "jwks.audience"),
        ({"exp": None}, "no exp claim"),
        ({"exp": 1}, "has expired"),
        ({"nbf": 2**32}, "not valid yet"),
    ]:
        for key in (RSA, EC):
            door.refuses(key.token(**claims), reason)
    assert gateway.metric("signature_checks_total") == 0
    door.admits(RSA.token(aud=["other", AUDIENCE]))


def test_the_header_cannot_choose_the_algorithm_or_bring_a_key(scope, door, provider):
    gateway = door.start(provider)
    gateway.reload({door.name: {"secret": SECRET}})
    pem = RSA.private.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    stranger = SigningKey("rsa", "RS256")
    elsewhere = Provider(scope, stranger)
    for token, reason in [
        (with_header(RSA.token(), {"alg": "none", "kid": "rsa"}), "alg is not supported"),
        (with_header(RSA.token(), {"kid": "rsa"}), "alg is not supported"),
        (with_header(RSA.token(), {"alg": "HS256", "kid": "rsa"}, lambda m: hmac.digest(pem, m, "sha256")), "is wrong"),
        (EC.token(header={"kid": "rsa"}), "is only for RS256"),
        (RSA.token(header={"kid": "ec"}), "is only for ES256"),
        (stranger.token(header={"jwk": stranger.jwk, "jku": elsewhere.settings["url"]}), "signature is wrong"),
    ]:
        door.refuses(token, reason)
    assert elsewhere.fetches == 0
    door.admits(backend_token("ana"))


@pytest.mark.filterwarnings("ignore:The RSA key")
def test_a_key_that_cannot_be_used_costs_only_itself(scope, door):
    reasons = {
        SigningKey("edwards", "EdDSA"): "alg is not supported",
        SigningKey("tiny", "RS256", bits=1024): "has 1024 bits",
        SigningKey("sealing", use="enc"): "use other than sig",
        SigningKey("wrapping", key_ops=["wrapKey"]): "without verify",
        SigningKey("pinned", "PS256", alg="RS256"): "is only for RS256",
    }
    door.start(Provider(scope, *reasons, EC))
    for key, reason in reasons.items():
        door.refuses(key.token(), reason)
    door.admits(EC.token())


@pytest.mark.parametrize("kids", [("old", "new"), (None, None)])
def test_a_new_key_works_at_once_and_the_one_it_replaced_no_longer(scope, door, kids):
    old, new = map(SigningKey, kids)
    provider = Provider(scope, old)
    door.start(provider)
    seen = old.token()
    door.admits(seen)
    provider.keys = [new]
    door.admits(new.token())
    door.refuses(seen, CANNOT_ASK, 503)
    assert provider.fetches == 2


def test_a_key_that_is_newer_than_a_fetch_under_way_works_at_once(door, provider):
    provider.answering.clear()
    gateway = door.start(provider, fetched=False)
    wait_until(lambda: provider.fetches, "the first fetch")
    provider.keys = [new := SigningKey("new")]
    with ThreadPoolExecutor() as pool:
        refusal = pool.submit(door.refusal, new.token())
        wait_until(lambda: refusal.done() or gateway.metric("tokens_waiting"), "the token to wait")
        provider.answering.set()
        assert refusal.result() is None


def test_a_flood_of_unknown_key_ids_causes_one_fetch(door, provider):
    gateway = door.start(provider)
    door.refuses(EC.token(header={"kid": "first"}), UNKNOWN)
    for number in range(200):
        door.refuses(EC.token(header={"kid": f"guess{number}"}), CANNOT_ASK, 503)
    door.refuses(EC.token(header={"kid": "first"}), UNKNOWN)
    door.admits(EC.token())
    assert provider.fetches == 2
    assert gateway.metric("signature_checks_total") == 1


@pytest.mark.parametrize(
    ("status", "body", "logged"),
    [
        (500, "{}", "status 500"),
        (200, "<html>", "not JSON"),
        (200, '{"keys":[]}', "lists no keys"),
        (200, '{"jwks_uri":""}', "discovery document"),
        pytest.param(200, " " * 2**21, "is over 1048576 bytes", id="huge"),
    ],
)
def test_the_last_good_keys_outlive_a_failing_provider(http, provider, status, body, logged):
    gateway = http.start(provider)
    provider.fault = (status, body.encode())
    http.refuses(SigningKey("new").token(), CANNOT_ASK, 503)
    http.admits(RSA.token())
    gateway.expect_log(logged)
    assert gateway.metric("key_fetches_total", result="failed") == 1


def test_a_provider_that_is_down_at_the_start_is_asked_again_and_logged_once(door, provider):
    provider.fault = (503, b"")
    gateway = door.start(provider)
    door.refuses(RSA.token(), CANNOT_ASK, 503)
    wait_until(lambda: provider.fetches >= 3, "more tries")
    provider.fault = None
    gateway.expect_log("keys have arrived")
    door.admits(RSA.token())
    assert len(gateway.log_lines("cannot fetch")) == 1


def test_a_slow_provider_holds_up_only_the_tokens_that_need_it(door, provider):
    gateway = door.start(provider)
    provider.keys.append(new := SigningKey("new"))
    provider.answering.clear()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(door.refuses, new.token(), CANNOT_ASK, 503)
        wait_until(lambda: provider.fetches == 2, "the fetch")
        door.admits(RSA.token())
        waiting.result()
    provider.answering.set()
    wait_until(lambda: gateway.metric("key_fetches_total", result="ok") == 2, "the late answer")
    door.admits(new.token())


def test_a_signature_is_checked_once_and_the_dates_every_time(http, provider):
    gateway = http.start(provider)
    token = EC.token()
    for _ in range(5):
        http.admits(token)
    assert gateway.metric("signature_checks_total") == 1
    brief = EC.token(exp=time.time() + 2)
    http.admits(brief)
    wait_until(lambda: http.refusal(brief), "the token to expire")
    http.refuses(brief, "token_expired")


def test_a_room_claim_narrows_and_opens(door, provider):
    door.start(provider)
    door.refuses(EC.token(), "signed_in", room="ops")
    door.admits(EC.token(room="ops"), "ops")
    door.refuses(EC.token(room="ops"), "another room", 403)


def test_claims_are_found_by_their_paths(door, provider):
    gateway = door.start(provider, claims={"user": "app.id", "name": "nick", "room": "https://example.com/room"})
    door.refuses(EC.token(), "no app.id claim")
    door.refuses(EC.token(app={"id": 7}, room="ops"), "signed_in", room="ops")
    door.admits(EC.token(app={"id": 7}, **{"https://example.com/room": "ops"}), "ops")
    watcher = gateway.broker.watch("live/#")
    token = EC.token(app={"id": 7}, nick="Ana", name="Not this", info={"host": True})
    if door.name == "http":
        assert WebClient(gateway, token).post("/presence/7", "online").ok
    else:
        gateway.socketio_app(room="vans", auth={"token": token})
    message = watcher.expect("live/vans/presence/7/#", name="Ana")
    assert "host" not in repr(message)


def test_a_providers_token_may_narrow_but_not_follow(http, provider):
    gateway = http.start(provider)
    http.refuses(EC.token(room="vans", follow="van12"), "follow claim")
    client = WebClient(gateway, EC.token(send=["like"]))
    assert client.post("/like/ana").ok
    assert client.post("/reaction/ana", "🎉").status_code == 403


@pytest.mark.parametrize(
    "change", [{"issuer": "https://other.example.com/"}, {"audience": "other"}, {"claims": {"user": "account"}}, None]
)
def test_a_reload_ends_what_a_former_provider_admitted(scope, door, provider, change):
    gateway = door.start(provider)
    token = EC.token()
    if door.name == "http":
        client, end = WebClient(gateway, token).listen(), "closed"
    else:
        client, end = gateway.socketio_app(room="vans", auth={"token": token}), "disconnect"
    moved = Provider(scope, EC)
    gateway.reload({door.name: {"secret": SECRET, "jwks": moved.settings}})
    door.admits(token)
    assert moved.fetches == 1
    assert end not in [event.name for event in client.rest()]
    gateway.reload({door.name: {"jwks": change}})
    client.expect(end)
    assert door.refusal(token)


def test_the_providers_certificate_is_verified(scope, http, authority):
    gateway = http.start(Provider(scope, EC, identity=authority.server()))
    http.refuses(EC.token(), CANNOT_ASK, 503)
    gateway.expect_log("cannot fetch.*certificate")
    gateway.reload({"http": {"jwks": {"ca": authority.cert}}})
    http.admits(EC.token())


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"url": "http://id.example.com/jwks"}, "could swap the keys"),
        ({"url": "mqtts://127.0.0.1/jwks"}, "jwks.url' cannot be"),
        ({"issuer": None}, "jwks.issuer' is missing"),
        ({"audience": None}, "jwks.audience' is missing"),
        ({"claims": {"user": "a[*]"}}, "claims.user' cannot be"),
    ],
)
def test_an_unsafe_or_incomplete_provider_is_refused(broker, provider, change, complaint):
    gateway = Gateway(broker, configuration("http", provider.settings | change))
    check = [GANGWAY, "check", "-c", gateway.config_path]
    result = subprocess.run(check, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode != 0
    assert complaint in result.stdout + result.stderr

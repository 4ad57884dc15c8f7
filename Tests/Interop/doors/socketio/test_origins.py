"""`socketio.origins` restricts browsers, on both transports."""

import pytest
import requests
import websocket

from harness import PATIENCE


@pytest.fixture
def gateway(start_gateway):
    return start_gateway({"socketio": {"origins": ["https://Example.com:443", "null"]}})


def request(gateway, method, origin, query=""):
    url = f"{gateway.url}/socket.io/?EIO=3&transport=polling{query}"
    return requests.request(method, url, headers={"Origin": origin}, timeout=PATIENCE)


def open_websocket(gateway, origin):
    url = f"ws://127.0.0.1:{gateway.port}/socket.io/?EIO=4&transport=websocket"
    link = websocket.create_connection(url, PATIENCE, origin=origin, suppress_origin=origin is None)
    gateway.scope.callback(link.shutdown)
    return link


def test_a_listed_origin_is_echoed_with_credentials(gateway):
    for origin in ["https://example.com", "null"]:
        for method, query, status in [("GET", "", 200), ("OPTIONS", "", 204), ("GET", "&sid=gone", 400)]:
            response = request(gateway, method, origin, query)
            assert response.status_code == status
            assert response.headers["Access-Control-Allow-Origin"] == origin
            assert response.headers["Access-Control-Allow-Credentials"] == "true"
            assert response.headers["Vary"] == "Origin"
        assert open_websocket(gateway, origin).recv().startswith("0{")


def test_any_other_origin_is_forbidden(gateway):
    for origin in ["http://example.com", "https://example.com:8443", "https://example.com.test", "file://"]:
        for method in ["GET", "POST", "OPTIONS"]:
            response = request(gateway, method, origin)
            assert (response.status_code, response.json()) == (403, {"code": 4, "message": "Forbidden"})
            assert "Access-Control-Allow-Origin" not in response.headers
        with pytest.raises(websocket.WebSocketBadStatusException, match="403"):
            open_websocket(gateway, origin)
    assert gateway.metric("engineio_sessions") == 0
    gateway.expect_log("refused the origin 'http://example.com'")


def test_clients_that_are_not_browsers_are_let_in(gateway):
    assert request(gateway, "GET", None).status_code == 200
    assert open_websocket(gateway, None).recv().startswith("0{")
    assert gateway.socketio_app().call("like") == {"ok": True}

import base64
import itertools
import json
from pathlib import Path
from typing import Any

import requests
import websocket

from .process import Process
from .scope import Scope
from .waiting import PATIENCE, accepts_connections, wait_until

KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "ArrowUp": 38, "ArrowDown": 40}
PAGE_CHANGED = {"Inspected target navigated or closed", "Execution context was destroyed."}


class Browser(Process):
    """Headless Chromium, driven by its DevTools protocol. It can reach nothing but loopback."""

    def __init__(self, scope: Scope) -> None:
        port = scope.port()
        flags = [
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-background-networking",
            "--disable-component-update",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            f"--remote-debugging-port={port}",
            f"--user-data-dir={scope.path('chromium')}",
        ]
        super().__init__(scope, ["chromium", *flags, "about:blank"])
        self.spawn()
        wait_until(lambda: accepts_connections(port), "Chromium to listen", 6 * PATIENCE)
        page = requests.put(f"http://127.0.0.1:{port}/json/new", timeout=6 * PATIENCE).json()
        self._socket = websocket.create_connection(page["webSocketDebuggerUrl"], 3 * PATIENCE, suppress_origin=True)
        scope.callback(self._socket.shutdown)
        self._ids = itertools.count(1)
        self.errors: list[str] = []
        """Uncaught exceptions, and whatever the content security policy blocked."""
        for domain in ("Runtime", "Log"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(1280, 900)

    def call(self, method: str, **parameters: Any) -> Any:
        number = next(self._ids)
        self._socket.send(json.dumps({"id": number, "method": method, "params": parameters}))
        while (message := json.loads(self._socket.recv())).get("id") != number:
            is_blocked = message.get("params", {}).get("entry", {}).get("source") == "security"
            if is_blocked or message.get("method") == "Runtime.exceptionThrown":
                self.errors.append(json.dumps(message["params"]))
        if message.get("error", {}).get("message") in PAGE_CHANGED:
            return self.call(method, **parameters)
        assert "error" not in message, message
        return message["result"]

    def open(self, url: str) -> None:
        self.call("Page.navigate", url=url)

    def evaluate(self, script: str) -> Any:
        result = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def texts(self, selector: str) -> list[str]:
        script = f"[...document.querySelectorAll({json.dumps(selector)})].map(node => node.textContent)"
        return list(self.evaluate(script))

    def expect(self, selector: str, text: str, timeout: float = PATIENCE) -> None:
        __tracebackhide__ = True
        wait_until(lambda: any(text in found for found in self.texts(selector)), f"{text!r} in {selector}", timeout)

    def click(self, selector: str) -> None:
        self.evaluate(f"document.querySelector({json.dumps(selector)}).click()")

    def click_at(self, x: float, y: float) -> None:
        """With the mouse, for what is drawn on a canvas."""
        for event in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=event, x=x, y=y, button="left", clickCount=1)

    def box(self, selector: str) -> dict[str, float]:
        return dict(self.evaluate(f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()"))

    def type(self, text: str) -> None:
        self.call("Input.insertText", text=text)

    def press(self, key: str) -> None:
        event = {"key": key, "windowsVirtualKeyCode": KEY_CODES[key]}
        self.call("Input.dispatchKeyEvent", type="keyDown", text="\r" if key == "Enter" else "", **event)
        self.call("Input.dispatchKeyEvent", type="keyUp", **event)

    def resize(self, width: int, height: int, scale: float = 1) -> None:
        self.call(
            "Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=scale, mobile=False
        )

    def prefer(self, scheme: str) -> None:
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])

    def screenshot(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

"""Each guide of docs/guides, with its commands as they are written, on a copy of its folder outside the checkout."""

import os
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from signal import SIGINT, SIGKILL

import pytest
import requests
import yaml

from harness import GANGWAY, PATIENCE, Process, Watcher, accepts_connections, wait_until
from harness.browser import Browser
from harness.pusher_app import PusherApp

ROOT = Path(__file__).parents[3]
DEFAULT_PORTS = {"1884": "MQTT_PORT", "6101": "PORT", "6102": "ADMIN_PORT", "8100": "WEB_PORT"}
PORTS = [*DEFAULT_PORTS.values(), "PORT_B", "ADMIN_PORT_B", "TLS_PORT", "DEVICE_PORT"]

pytestmark = pytest.mark.timeout(120)


def blocks(name, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / f"docs/guides/{name}.md").read_text())


def pattern(shown):
    """On a page, … stands for anything."""
    return ".*".join(re.escape(part) for part in shown.split("…"))


class Guide:
    """A reader with two terminals. The first runs the page's first command, and the second its `console` blocks."""

    def __init__(self, scope, name):
        self.scope = scope
        self.ports = {variable: scope.port() for variable in PORTS}
        self.temporary = scope.path("tmp")
        self.temporary.mkdir()

        # As the package installs them: nothing is executable, and the program is on PATH.
        prefix, folder = scope.path("usr"), f"docs/examples/{name}"
        shutil.copytree(ROOT / folder, scope.directory / folder, copy_function=shutil.copyfile)
        shutil.copytree(ROOT / "packaging", prefix / "share/doc/gangway/packaging")
        (prefix / "bin").mkdir()
        (prefix / "bin/gangway").symlink_to(GANGWAY)
        self.files = set((scope.directory / folder).rglob("*"))
        self.folder = scope.directory / folder

        env = {variable: str(port) for variable, port in self.ports.items()}
        env |= {"PATH": f"{prefix}/bin:/usr/bin:/bin", "TMPDIR": str(self.temporary)}
        self.first = Process(scope, blocks(name, "sh")[0].split(), env)
        self.first.spawn()
        # A private broker has a process group of its own, and only the script's own ending stops it.
        scope.callback(lambda: self.first.running and self.first.stop())

        self._blocks = iter(blocks(name, "console"))
        self._output = scope.file("second.log", "")
        with self._output.open("a") as log:
            self._second = subprocess.Popen(
                ["sh", "-e"],
                env=self.first.env,
                cwd=scope.directory,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                text=True,
                process_group=0,
            )
        scope.callback(self._close_second)

    def ready(self):
        wait_until(lambda: not self.first.running or self.first.log_lines("it all"), "the guide to start", 6 * PATIENCE)
        assert self.first.running
        return self

    def printed(self, label):
        return self.first.expect_log(f"^{label}:").split(":", 1)[1].strip()

    def type_next(self):
        """Types the next block, waits for the output that the page shows, and gives all of the output."""
        block = re.sub(
            "|".join(DEFAULT_PORTS), lambda port: str(self.ports[DEFAULT_PORTS[port[0]]]), next(self._blocks)
        )
        commands = [line[2:] for line in block.splitlines() if line.startswith("$ ")]
        shown = [pattern(line) for line in block.splitlines() if not line.startswith("$ ")]
        start = len(self._output.read_text())

        def output():
            return self._output.read_text()[start:]

        print(*commands, "echo; echo typed", sep="\n", file=self._second.stdin, flush=True)
        wait_until(lambda: all(re.search(line, output()) for line in [*shown, "typed"]), f"the output of {block}")
        return output()

    def press_ctrl_c(self):
        assert next(self._blocks, None) is None, "the page has a block that was not typed"
        os.killpg(self.first.pid, SIGINT)
        wait_until(lambda: not self.first.running, "the guide to stop", 3 * PATIENCE)
        self.first.wait()
        assert [name for name, port in self.ports.items() if accepts_connections(port)] == []
        wait_until(lambda: not processes_in_group(self.first.pid), "all that it started to end")
        assert list(self.temporary.iterdir()) == []
        assert set(self.folder.rglob("*")) == self.files

    def _close_second(self):
        with suppress(ProcessLookupError):
            os.killpg(self._second.pid, SIGKILL)
        self._second.communicate()
        print(f"--- the second terminal ---\n{self._output.read_text()}")

    def assert_listens_on_loopback_only(self):
        sockets = subprocess.run(["ss", "-Hltn"], capture_output=True, text=True, check=True).stdout
        addresses = [line.split()[3].rsplit(":", 1) for line in sockets.splitlines()]
        assert {host for host, port in addresses if int(port) in self.ports.values()} == {"127.0.0.1"}


def processes_in_group(group):
    """Without zombies, which a container's first process may never reap."""
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, _, its_group = path.read_text().rsplit(")", 1)[1].split()[:3]
            if state != "Z" and int(its_group) == group:
                found.append(path.parent.name)
    return found


def assert_is_clean(browser):
    """The page threw nothing, and asked no other host for anything."""
    urls = browser.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
    assert [url for url in urls if not url.startswith("http://127.0.0.1:")] == []
    assert browser.errors == []


def expect_all(browser, selector, texts):
    wait_until(lambda: sorted(browser.texts(selector)) == texts, f"{selector} to be {texts}")


def listen(scope, url):
    """Another tab's event stream."""
    return scope.enter_context(requests.get(url, stream=True, timeout=PATIENCE))


def test_hearts(scope):
    guide, browser = Guide(scope, "hearts"), Browser(scope)
    browser.open(guide.ready().printed("The page"))
    guide.assert_listens_on_loopback_only()
    expect_all(browser, "#viewers", ["1"])
    listen(scope, f"http://127.0.0.1:{guide.ports['PORT']}/rooms/stream/events")
    expect_all(browser, "#viewers", ["2"])

    # A heart is soon gone, so they are counted as they come.
    browser.evaluate(
        "window.hearts = 0; new MutationObserver(changes => changes.forEach(c => hearts += c.addedNodes.length))"
        ".observe(document.querySelector('#sky'), { childList: true })"
    )
    likes = Watcher(guide.ports["MQTT_PORT"], "live/stream/like/+")
    scope.callback(likes.close)
    browser.expect("#state", "Live")
    browser.click("#like")
    guest = likes.expect("live/stream/like/+").json["user"]
    expect_all(browser, "#likes", ["1"])
    guide.type_next()
    wait_until(lambda: browser.evaluate("hearts") == 2, "the device's heart")
    guide.type_next()
    wait_until(lambda: int(browser.texts("#likes")[0]) >= 500, "the count that was set")
    assert_is_clean(browser)

    def visit_again():
        browser.open("about:blank")
        browser.open(guide.printed("The page"))

    visit_again()
    browser.expect("#state", "Live")
    browser.click("#like")
    likes.expect(f"live/stream/like/{guest}")
    likes.publish(f"live/stream/ban/{guest}", "ban", retain=True)
    browser.expect("#state", "You cannot join this room")
    assert browser.evaluate("document.querySelector('#like').disabled")
    visit_again()
    browser.expect("#state", "You cannot join this room")
    guide.press_ctrl_c()


def test_stream(scope):
    guide, browser, troll = Guide(scope, "stream"), Browser(scope), Browser(scope)
    page = guide.ready().printed("The page")
    guide.assert_listens_on_loopback_only()
    browser.open(page)
    browser.expect("#state", "This stream is not on")
    guide.type_next()
    for viewer, url in [(browser, page), (troll, page.replace("ana", "troll"))]:
        viewer.open("about:blank")
        viewer.open(url)
        viewer.expect("#state", "Live")

    def signed(route, **form):
        url = f"http://127.0.0.1:{guide.ports['WEB_PORT']}/pusher/{route}"
        return requests.post(url, {"socket_id": app.socket_id, **form}, timeout=PATIENCE).json()

    app = PusherApp(f"ws://127.0.0.1:{guide.ports['PORT']}/app/demo-key?protocol=7", None, print)
    scope.callback(app.close)
    channel = "private-likes-gig-42"
    app.send("pusher:signin", signed("user-auth?user=bo"))
    app.expect("pusher:signin_success")
    app.send("pusher:subscribe", {"channel": channel, **signed("auth", channel_name=channel)})
    app.expect("pusher_internal:subscription_succeeded")
    browser.click("#like")
    app.expect("like")
    app.send("client-like", {}, channel)
    expect_all(browser, "#likes, #viewers", ["2", "3"])

    guide.type_next()
    browser.expect("#notice", "Encore in five minutes")
    app.expect("notice", {"text": "Encore in five minutes"})
    guide.type_next()
    troll.expect("#state", "You are banned")
    assert '"totals":{"likes":3,' in guide.type_next()
    browser.expect("#state", "The stream has ended")
    assert app.expect("pusher:subscription_error").data["code"] == "ended"
    likes = f"http://127.0.0.1:{guide.ports['WEB_PORT']}/likes?room=gig-42"
    wait_until(lambda: "with 3 likes" in requests.get(likes, timeout=PATIENCE).text, "the last post")
    assert sum(int(count) for count in re.findall(r"Z (\d+) likes", guide.type_next())) == 3
    assert_is_clean(browser)
    guide.press_ctrl_c()


def test_presence(scope):
    guide, browser = Guide(scope, "presence"), Browser(scope)
    browser.open(guide.ready().printed("Join as Ana"))
    guide.assert_listens_on_loopback_only()
    expect_all(browser, "#members li", ["Ana", "printer", "thermostat"])
    browser.open("about:blank")
    browser.open(guide.printed("The board"))
    browser.expect("#members li", "printer")

    guide.type_next()
    browser.expect("#members li", "kiosk")
    guide.type_next()
    browser.expect("#log li", "kiosk left")
    kiosk = f"http://127.0.0.1:{guide.ports['PORT']}/rooms/office/users/kiosk"
    wait_until(lambda: requests.get(kiosk, timeout=PATIENCE).json().get("last_seen"), "the kiosk to be remembered")
    guide.type_next()

    guide.type_next()
    browser.expect("#log li", "meter left")
    expect_all(browser, "#members li", ["printer", "thermostat"])
    assert_is_clean(browser)
    guide.press_ctrl_c()


def test_fleet(scope):
    guide, browser = Guide(scope, "fleet"), Browser(scope)
    browser.open(guide.ready().printed("The dispatcher"))
    guide.assert_listens_on_loopback_only()
    wait_until(lambda: len(browser.texts(".van")) > 1, "the simulated vehicles")
    guide.type_next()
    browser.expect(".van", "van12")

    link = re.search(r"http://\S+", guide.type_next())[0]
    browser.open(link + "x")
    browser.expect("#state", "This link is not valid")
    browser.open(link)
    expect_all(browser, ".van", ["van12"])
    expect_all(browser, ".zone", ["order-17"])
    guide.type_next()
    browser.expect("#log li", "van12 reached order-17")
    wait_until(lambda: 0 < browser.box(".van")["x"] < browser.box("#map")["width"], "the map to follow the van")
    guide.first.expect_log("^Alert: van12 reached order-17, with two parcels$")
    alerts = f"http://127.0.0.1:{guide.ports['WEB_PORT']}/alerts"
    assert requests.post(alerts, json={"user": "van13", "zone": "depot"}, timeout=PATIENCE).status_code == 401

    guide.type_next()
    browser.expect("#state", "This link has ended")
    expect_all(browser, ".van", [])
    browser.open(guide.printed("The dispatcher"))
    guide.type_next()
    browser.expect(".van", "van13")
    guide.type_next()
    assert_is_clean(browser)
    guide.press_ctrl_c()


def test_production(scope):
    guide = Guide(scope, "production").ready()
    guide.assert_listens_on_loopback_only()
    for line in blocks("production", "text")[0].splitlines():
        guide.first.expect_log(pattern(line))
    guide.first.expect_log(r"sent: ([1-9]\d*), counted: \1$")
    assert '"user":"van12"' in subprocess.check_output(guide.printed("The room").split(), text=True)

    rules = guide.folder / "alerts.yml"
    subprocess.run(["promtool", "check", "rules", rules], check=True)
    console, token = guide.printed("The console").split("?token=")
    metrics = requests.get(f"{console}metrics", headers={"Authorization": f"Bearer {token}"}, timeout=PATIENCE).text
    # The guide has no receiver of posts, so their metrics are checked with the outputs.
    assert set(re.findall(r"gangway_(?!output_|pusher_webhook_|recorder_)\w+", rules.read_text())) <= set(
        re.findall(r"# TYPE (\w+)", metrics)
    )
    guide.press_ctrl_c()


def test_the_steps_of_production_write_a_valid_configuration_and_the_second_gateways_ports(scope):
    """Those that need neither root nor systemd, with the test's directory for /etc."""
    etc = scope.path("etc")
    (etc / "gangway").mkdir(parents=True)
    steps = "".join(block for block in blocks("production", "sh") if "openssl" in block or ".environment" in block)
    steps = re.sub(r"(?m)^systemctl .*| -g gangway", "", steps)
    steps = steps.replace("/etc/", f"{etc}/")
    subprocess.run(["sh", "-ec", steps], cwd=ROOT, check=True)
    subprocess.run([GANGWAY, "check", "-c", etc / "gangway/bridge.yml"], check=True)
    ports = re.findall(r"(?m)^(\w+)=\d+$", (etc / "gangway/b.environment").read_text())
    assert ports == re.findall(r"listen: .*\$\{(\w+)", (etc / "gangway/bridge.yml").read_text()) != []


@pytest.mark.parametrize("name", ["hearts", "presence", "fleet"])
def test_a_guide_quotes_its_own_files(name):
    folder = ROOT / "docs/examples" / name
    for block in blocks(name, "yaml"):
        assert yaml.safe_load(block).items() <= yaml.safe_load((folder / "bridge.yml").read_text()).items()
    for block in blocks(name, "js"):
        assert block in (folder / "web/page.js").read_text()

"""Each fix is stored once, and goes when it should."""

import json
import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from signal import SIGKILL

from harness import GANGWAY, Broker, Gateway, wait_until
from harness.flood import flood
from harness.recorder import Recorder
from harness.streams import Service, streams
from harness.tracks import START, fix, track
from harness.web import WebClient

DAY = 86_400


def test_a_fix_is_stored_once_whatever_its_order_repeats_and_way(gateway, recorder, watcher):
    fixes = [fix(10 * number, 52 + number / 1000) for number in range(9)]
    for _ in range(2):
        watcher.publish("live/vans/location/van", fixes[8], retain=True)
        watcher.publish("live/vans/location/van", fixes[2::-1])
        watcher.publish("tracker/van", fixes[2:6])
        assert WebClient(gateway).post("/location/van", json.dumps(fixes[5:8])).ok
    watcher.publish("live/lobby/location/van", fix(5, 10))
    assert [point["lat"] for point in track(gateway, 9)["points"]] == [one["lat"] for one in fixes]
    assert recorder.stop() == 0
    assert len(recorder.rows()) == 9


def test_undated_fixes_are_stored_once_and_in_order_through_kills(scope, config):
    broker = Broker(scope, "max_queued_messages 100000").start()
    gateway = Gateway(broker, config).start()
    recorder = Recorder(gateway).start()
    for round_number in range(3):
        numbers = range(1000 * round_number, 1000 * round_number + 1000)
        flood(broker.port, [("live/vans/location/van", f"{50 + number / 10_000},4") for number in numbers])
        recorder.kill()
        recorder.start()
    assert [round((point["lat"] - 50) * 10_000) for point in track(gateway, 3000)["points"]] == list(range(3000))


def test_on_a_full_disk_it_says_why_and_goes_on_by_itself(gateway, recorder, watcher):
    def limit_files(size):
        subprocess.run(["prlimit", "--pid", str(recorder.pid), f"--fsize={size}:"], check=True)

    limit_files(1)
    watcher.publish("live/vans/location/van", [fix(number, 52) for number in range(50)])
    watcher.publish("live/vans/location/van", "53,4")
    wait_until(lambda: "index.sqlite" in recorder.get("/readyz"), "it to say why it is not ready")
    assert "gangway_recorder_ready 0" in recorder.get("/metrics")
    limit_files("unlimited")
    track(gateway, 51)


def test_a_second_recorder_on_the_root_or_in_the_folder_refuses_to_start(scope, gateway, recorder):
    elsewhere = {"tracks": {"path": str(scope.directory / "other")}}
    for changes, cause in ((elsewhere, "another recorder is running"), ({}, "another recorder is using")):
        second = Recorder(gateway, changes)
        second.spawn()
        assert (second.wait(), cause in second.log) == (1, True)
    assert recorder.get("/readyz") == "ready\n"


def test_a_copy_of_the_sqlite_files_is_whole_and_takes_nothing_from_the_original(scope, gateway, recorder, watcher):
    watcher.publish("live/vans/location/van", [fix(number, 52) for number in range(10)])
    track(gateway, 10)
    recorder.stop()
    copy = scope.directory / "copy"
    copy.mkdir()
    for file in recorder.folder.glob("*.sqlite"):
        shutil.copy(file, copy)
    days = [sqlite3.connect(file) for file in copy.glob("2*.sqlite")]
    assert sum(day.execute("SELECT count(*) FROM fixes").fetchone()[0] for day in days) == 10
    recorder.start()
    second = Recorder(gateway, {"tracks": {"path": str(copy)}})
    second.spawn()
    assert (second.wait(), "another recorder is running" in second.log) == (1, True)
    watcher.publish("live/vans/location/van", fix(10, 52))
    track(gateway, 11)
    assert "has not kept" not in recorder.log


def test_old_days_go_and_a_shorter_time_holds_at_once(gateway, recorder, watcher):
    watcher.publish("live/vans/location/van", [fix(-days * DAY, 52) for days in (40, 20, 10, 0)])
    track(gateway, 3, f"?from={START - 29 * DAY}")
    recorder.stop()
    assert len(list(recorder.folder.glob("2*.sqlite"))) == 3
    Recorder(gateway, {"rooms": {"vans": {"tracks": "5d"}}}).start()
    wait_until(lambda: len(list(recorder.folder.glob("2*.sqlite"))) == 1, "the old days to go")
    track(gateway, 1, f"?from={START - 29 * DAY}")


def test_an_erasure_leaves_no_trace_even_if_the_session_was_lost_meanwhile(broker, gateway, recorder, watcher):
    for user, lat in (("courier7", 52.1234567), ("van", 10)):
        watcher.publish(f"live/vans/location/{user}", [fix(number, lat) for number in range(500)])
        track(gateway, 500, user=user)
    recorder.stop()
    traces = [b"courier7", (521234567).to_bytes(4)]
    assert all(recorder.files_with(trace) for trace in traces)
    with closing(sqlite3.connect(recorder.folder / "index.sqlite")) as index:
        (client_id,) = index.execute("SELECT value FROM state WHERE key = 'client_id'").fetchone()
    Service(gateway).call("DELETE", "/rooms/vans/users/courier7")
    broker.publish("other", "", "-i", client_id)

    recorder.start()
    recorder.expect_log("has not kept the recorder's session")
    wait_until(lambda: not any(recorder.files_with(trace) for trace in traces), "every trace to go")
    track(gateway, 500)
    watcher.publish("live/vans/location/courier7", fix(0, 20))
    track(gateway, 1, user="courier7")
    recorder.stop()
    recorder.start()
    time.sleep(1)
    track(gateway, 1, user="courier7")


def test_a_damaged_day_holds_up_no_other_erasure(gateway, recorder, watcher):
    for user in ("old", "staying"):
        watcher.publish(f"live/vans/location/{user}", [fix(-5 * DAY, 10), fix(0, 10)])
    watcher.publish("live/vans/location/courier7", fix(0, 52.1234567))
    track(gateway, 1, user="courier7")
    recorder.stop()
    damaged = min(recorder.folder.glob("2*.sqlite"))
    for path in recorder.folder.glob(damaged.name + "*"):
        path.write_bytes(b"junk" * 2000)
    recorder.start()
    for user in ("old", "courier7"):
        Service(gateway).call("DELETE", f"/rooms/vans/users/{user}")
    wait_until(
        lambda: not recorder.files_with((521234567).to_bytes(4)) + recorder.files_with(b"courier7"), "the erasure"
    )
    assert damaged.name in recorder.get("/readyz")


def test_an_ended_room_leaves_no_trace(scope, start_gateway, watcher):
    gateway = start_gateway(streams({"tracks": "1d"}, tracks={"path": str(scope.directory / "tracks")}))
    recorder, service = Recorder(gateway).start(), Service(gateway)
    service.make("regatta")
    watcher.publish("live/regatta/location/boat9", "52,4")
    wait_until(recorder.rows, "the fix")
    service.end("regatta")
    wait_until(lambda: recorder.files_with(b"boat9") == recorder.files_with(b"regatta") == [], "every trace to go")
    watcher.publish("live/regatta/location/boat9", "52,4")
    service.make("next")
    watcher.publish("live/next/location/boat1", "52,4")
    assert [row[0] for row in wait_until(recorder.rows, "the fix")] == ["boat1"]


def test_files_of_a_later_format_are_refused(recorder):
    recorder.stop()
    with closing(sqlite3.connect(recorder.folder / "index.sqlite")) as index:
        index.execute("PRAGMA user_version = 2")
    recorder.spawn()
    assert (recorder.wait(), "a later release" in recorder.log) == (1, True)


def test_with_broker_starts_it_and_stops_it(broker, config):
    gateway = Gateway(broker, config, arguments=["--with-broker"]).start()
    gateway.expect_log("recording in")
    os.kill(int(gateway.expect_log("started the recorder").split()[-1].strip(")")), SIGKILL)
    wait_until(lambda: len(gateway.log_lines("recording in")) == 2, "it to be started again")
    broker.publish("live/vans/location/van", "52,4")
    track(gateway, 1)
    assert gateway.stop() == 0
    Recorder(gateway).start()


def test_a_room_with_tracks_needs_a_folder_and_a_unit(scope):
    for text, cause in (
        ("rooms: { a: { tracks: 9d } }", "'tracks' is missing"),
        ("rooms: { a: { tracks: 90 } }", "90d"),
    ):
        command = [GANGWAY, "check", "-c", scope.file("bridge.yml", text)]
        assert cause in subprocess.run(command, capture_output=True, text=True, check=False).stderr

"""`gangway run --with-broker`."""

import stat

import pytest

from harness import Broker, Gateway, accepts_connections, wait_until


def test_it_starts_a_broker_and_stops_it_again(scope):
    address = Broker(scope)
    gateway = Gateway(address, arguments=["--with-broker"]).start()
    # Killed, as it would be after a failure, it could not stop its broker.
    scope.callback(gateway.stop)
    app = gateway.pusher_app("likes")
    address.publish("live/lobby/like/van12")
    app.expect("like", {"uuid": "van12"})

    assert gateway.stop() == 0

    assert not accepts_connections(address.port)


def test_it_uses_a_broker_that_answers_and_leaves_it_running(broker, start_gateway, watcher):
    gateway = start_gateway(arguments=["--with-broker"])
    watcher.expect("live/_status", "online")

    assert gateway.stop() == 0

    watcher.expect("live/_status", "offline")
    assert broker.running


def start(address, config=None, **env):
    gateway = Gateway(address, config, arguments=["--with-broker"], env=env).start()
    address.scope.callback(lambda: gateway.running and gateway.stop())
    return gateway


def test_bans_and_totals_outlast_a_restart(scope):
    def likes():
        return [total.json["likes"] for total in address.retained("live/lobby/totals").values()]

    address = Broker(scope)
    gateway = start(address, {"rooms": {"lobby": {"totals": True}}})
    address.publish("live/lobby/ban/troll", "ban", retain=True)
    address.publish("live/lobby/like/van12")
    wait_until(lambda: likes() == [1], "the like to be counted")

    gateway.restart()

    app = gateway.pusher_app("likes")
    for user in ("troll", "van12"):
        address.publish(f"live/lobby/like/{user}")
    assert app.expect("like").data == {"uuid": "van12"}
    wait_until(lambda: likes() == [2], "the count to go on")


@pytest.mark.parametrize(
    ("variable", "under"), [("{home}/my state", "my state"), ("", ".local/state"), ("relative", ".local/state")]
)
def test_it_saves_where_only_its_user_can_read(scope, variable, under):
    address, home = Broker(scope), scope.path("home")
    assert start(address, HOME=str(home), XDG_STATE_HOME=variable.format(home=home)).stop() == 0

    folder = home / under / "gangway" / str(address.port)
    assert [path for path in home.rglob("*") if path.is_file()] == [folder / "mosquitto.db"]
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700


def test_a_folder_that_others_could_read_is_closed(scope):
    address = Broker(scope)
    folder = scope.directory / f"state/gangway/{address.port}"
    folder.mkdir(parents=True)
    folder.chmod(0o755)
    start(address)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700


@pytest.mark.parametrize(("name", "reason"), [("file", "Not a directory"), ("two\nlines", "control character")])
def test_a_place_where_it_cannot_save_is_named(scope, name, reason):
    (scope.directory / "file").touch()
    gateway = Gateway(Broker(scope), arguments=["--with-broker"], env={"XDG_STATE_HOME": str(scope.directory / name)})
    gateway.spawn()
    assert gateway.wait() == 1
    gateway.expect_log(f"{reason}. Set XDG_STATE_HOME")


def test_a_save_that_cannot_be_read_is_named_and_left_alone(scope):
    address = Broker(scope)
    save = scope.directory / f"state/gangway/{address.port}/mosquitto.db"
    save.parent.mkdir(parents=True)
    save.write_text("This is not what Mosquitto writes.")
    gateway = Gateway(address, arguments=["--with-broker"])
    gateway.spawn()
    assert gateway.wait() == 1
    gateway.expect_log(f"delete {save.parent}")
    assert save.read_text().startswith("This is not")

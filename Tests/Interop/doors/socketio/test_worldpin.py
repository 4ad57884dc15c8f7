"""WorldPin: every phone shows a pin for every other. Here a van that speaks only MQTT has one too."""

import pytest
import socketio

from harness import PATIENCE, wait_until


class Phone:
    """The app's view controller, handler for handler, on a current Socket.IO client."""

    def __init__(self, gateway, latitude, longitude):
        self.location = (latitude, longitude)
        self.pins = {}
        self.socket = socketio.Client(reconnection=False, handle_sigint=False)
        self.socket.on("connect", self.send_location)
        self.socket.on("join", lambda _: self.send_location())
        self.socket.on("update", self.update)
        self.socket.on("disappear", lambda pin: self.pins.pop(pin, None))
        gateway.scope.callback(self.socket.disconnect)
        self.url = gateway.url
        self.connect()

    def connect(self):
        self.socket.connect(self.url, wait_timeout=PATIENCE)
        self.id = self.socket.get_sid()

    def send_location(self):
        self.socket.emit("location", "{:f},{:f}".format(*self.location))

    def move(self, latitude, longitude):
        self.location = (latitude, longitude)
        self.send_location()

    def update(self, pin_data):
        pieces = pin_data.split(":")
        self.pins[pieces[0]] = tuple(float(number) for number in pieces[-1].split(","))

    def shows(self, pins):
        __tracebackhide__ = True
        wait_until(lambda: self.pins == pins, f"the map to show {pins}")


def test_two_phones_and_a_van_share_a_map(broker, gateway):
    # Two people open the app, and each sees the other's pin but not their own.
    ana = Phone(gateway, 52.3731, 4.8922)
    ben = Phone(gateway, -33.8568, 151.2153)
    ana.shows({ben.id: (-33.8568, 151.2153)})
    ben.shows({ana.id: (52.3731, 4.8922)})

    # A van comes online with a will, and reports where it is.
    van = broker.subscribe("live/lobby/location/+", will=("live/lobby/presence/van12", "offline"))
    broker.publish("live/lobby/presence/van12", "online", retain=True)
    broker.publish("live/lobby/location/van12", "51.9225,4.4792", retain=True)
    ana.shows({ben.id: (-33.8568, 151.2153), "van12": (51.9225, 4.4792)})

    # Ana walks on. Her pin moves on Ben's map, and the van hears of it.
    ana.move(52.3740, 4.8897)
    ben.shows({ana.id: (52.3740, 4.8897), "van12": (51.9225, 4.4792)})
    van.expect_log(f'live/lobby/location/{ana.id} .*"lat":52.374000,"lon":4.889700')

    # Ben closes the app. Cy opens it, and sees the van although that never answers a `join`.
    ben.socket.disconnect()
    ana.shows({"van12": (51.9225, 4.4792)})
    cy = Phone(gateway, 40.6892, -74.0445)
    cy.shows({ana.id: (52.3740, 4.8897), "van12": (51.9225, 4.4792)})

    # The van loses power, and its will takes its pin away.
    van.kill()
    ana.shows({cy.id: (40.6892, -74.0445)})
    cy.shows({ana.id: (52.3740, 4.8897)})


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_no_pin_is_left_of_a_guest_who_came_back_under_a_new_id(gateway, ending):
    ana, ben = Phone(gateway, 1, 2), Phone(gateway, 3, 4)
    ana.shows({ben.id: (3, 4)})
    ben.shows({ana.id: (1, 2)})
    getattr(gateway, ending)()
    wait_until(lambda: not ana.socket.connected and not ben.socket.connected, "the phones to notice")
    gateway.start()
    ana.connect()
    ben.connect()
    ana.shows({ben.id: (3, 4)})
    ben.shows({ana.id: (1, 2)})


def test_nor_of_one_who_left_while_the_app_was_away(broker, gateway):
    ana, ben = Phone(gateway, 1, 2), Phone(gateway, 3, 4)
    ana.shows({ben.id: (3, 4)})
    ana.socket.disconnect()
    ben.socket.disconnect()
    wait_until(lambda: not broker.retained("live/lobby/location/+"), "both to have gone")
    ana.connect()
    ana.shows({})


def test_a_polling_app_is_told_of_every_guest_before_a_stop(gateway):
    phones = [Phone(gateway, 1, 2) for _ in range(3)]
    poller = gateway.socketio_app(transports=["polling"])
    for _ in phones:
        poller.expect("update")
    poller.rest()
    gateway.stop()
    assert {poller.expect("disappear").data for _ in phones} == {phone.id for phone in phones}

import pytest

from harness.recorder import Recorder
from harness.web import vans


@pytest.fixture
def config(scope):
    return vans(tracks="30d") | {
        "tracks": {"path": str(scope.directory / "tracks")},
        "inputs": [{"topic": "tracker/{user}", "room": "vans", "signal": "location"}],
    }


@pytest.fixture
def gateway(start_gateway, config):
    return start_gateway(config)


@pytest.fixture
def recorder(gateway):
    return Recorder(gateway).start()

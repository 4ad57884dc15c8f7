import pytest

from .release import RELEASED


@pytest.fixture(autouse=True)
def _release_is_built() -> None:
    assert RELEASED.exists(), "these tests need the released program: run `make test-upgrade`"

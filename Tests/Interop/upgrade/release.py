"""The last release, as `make test-upgrade` unpacks and builds it."""

from pathlib import Path

TREE = Path(__file__).parents[3] / ".build/released"
RELEASED = TREE / ".build/debug/gangway"

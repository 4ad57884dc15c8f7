"""What a release offered keeps working, and what it stored opens whole. See docs/testing.md."""

import pytest

pytest.register_assert_rewrite("upgrade.opening")

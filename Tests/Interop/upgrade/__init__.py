"""What a release offered keeps working, and what it stored opens whole. See docs/contributors/testing.md."""

import pytest

pytest.register_assert_rewrite("upgrade.opening")

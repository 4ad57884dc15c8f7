"""The Standard Webhooks library checks posts that are signed with the secrets that we tell users to make."""

import re
import subprocess
from pathlib import Path

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from harness import GANGWAY
from harness.backend import Backend

MANUAL = Path(__file__).parents[3] / "docs/devices/outputs.md"


@pytest.mark.parametrize("batch", [None, 10])
def test_the_secrets_of_init_and_of_the_manual_are_verified(scope, broker, start_gateway, batch):
    path = scope.path("bridge.yml")
    subprocess.run([GANGWAY, "init", "-c", path], check=True)
    (of_init,) = re.findall(r'secret: "(whsec_.*)"', path.read_text())
    (command,) = re.findall(r"Make the secret with `(.*?)`", MANUAL.read_text())
    of_manual = subprocess.check_output(["sh", "-c", command], text=True).strip()

    backend = Backend(scope)
    start_gateway(
        {"outputs": [{"url": backend.url, "signals": "like", "secret": [of_init, of_manual], "batch": batch}]}
    )
    broker.publish("live/lobby/like/zoë")
    post = backend.posts.next()
    for secret in (of_init, of_manual):
        assert Webhook(secret).verify(post.text, post.headers) == post.json
        with pytest.raises(WebhookVerificationError):
            Webhook(secret).verify(post.text.replace("zoë", "eve"), post.headers)

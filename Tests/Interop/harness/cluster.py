"""A cluster of two ejabberd nodes, as a broker that is neither Mosquitto nor a single process."""

import secrets
import shutil
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Self

import yaml
from paho.mqtt.client import Client

from .broker import Broker
from .gateway import Gateway, merged
from .process import Process
from .scope import Scope
from .waiting import accepts_connections, wait_until
from .watcher import Message, Watcher

DEBIAN_LIBRARIES = f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}"

WHOLE_REPLAYS: dict[str, Any] = {"match_retained_limit": "infinity", "max_queue": 100_000}
"""By default ejabberd replays 1,000 messages to a filter, and disconnects a client for which 5,000 are queued."""

USERNAME, PASSWORD = "anyone@localhost", "anything"
"""Even its anonymous login wants a password."""

STARTUP = 30.0


class ClusterWatcher(Watcher):
    """A `Watcher` that logs in, and whose fences avoid `$` topics, to which ejabberd lets no client publish."""

    def __init__(self, port: int, *filters: str) -> None:
        super().__init__(port, *filters)
        self._fence_topic = f"harness/{secrets.token_hex(6)}"
        self.subscribe(self._fence_topic)

    @property
    def client(self) -> Client:
        return self._client

    @client.setter
    def client(self, client: Client) -> None:
        """`Watcher` connects as soon as it has made its client, so the login is added here."""
        client.username_pw_set(USERNAME, PASSWORD)
        self._client = client


class ClusterNode(Broker):
    """One ejabberd, with a folder of its own. It stands wherever a `Broker` does.

    Without epmd, Erlang looks for its peers on the port on which it listens itself. So the nodes share `peer_port`, and
    each has a loopback address of its own, `peer_host`. `after_start` are Erlang expressions for it to run.
    """

    def __init__(
        self,
        scope: Scope,
        options: Mapping[str, Any],
        *,
        peer_host: str,
        peer_port: int,
        cookie: str,
        after_start: Sequence[str] = (),
    ) -> None:
        assert shutil.which("erl"), "these tests need ejabberd: run `make test-cluster`"
        self.port = scope.port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.node_name = f"ejabberd@{peer_host}"

        folder = scope.path("ejabberd")
        folder.mkdir(mode=0o700)
        # The cookie lets its holder run code on the node, so it stays off the command line.
        cookie_file = folder / ".erlang.cookie"
        cookie_file.write_text(cookie)
        cookie_file.chmod(0o400)
        config = {
            "hosts": ["localhost"],
            "acme": {"auto": False},
            "auth_method": ["anonymous"],
            "anonymous_protocol": "login_anon",
            "allow_multiple_connections": True,
            "listen": [{"port": self.port, "ip": "127.0.0.1", "module": "mod_mqtt", "backlog": 1000}],
            "modules": {"mod_mqtt": dict(options)},
        }
        (folder / "ejabberd.yml").write_text(yaml.safe_dump(config))

        command = [
            *("erl", "-noinput", "-name", self.node_name),
            *("-start_epmd", "false", "-erl_epmd_port", peer_port),
            *("-kernel", "inet_dist_use_interface", "{" + peer_host.replace(".", ",") + "}"),
            # Idle schedulers would otherwise spin, on the cores that the gateways need.
            *("+sbwt", "none", "+sbwtdcpu", "none", "+sbwtdio", "none"),
            *("-mnesia", "dir", f'"{folder / "database"}"'),
            *("-s", "ejabberd", "-eval", ", ".join([*after_start, 'io:format("the node is up~n")'])),
        ]
        env = {
            "HOME": str(folder),
            "ERL_LIBS": DEBIAN_LIBRARIES,
            "ERL_CRASH_DUMP_SECONDS": "0",
            "EJABBERD_CONFIG_PATH": str(folder / "ejabberd.yml"),
            "EJABBERD_LOG_PATH": str(folder / "ejabberd.log"),
        }
        # `Broker.__init__` would set up a Mosquitto.
        Process.__init__(self, scope, command, env)

    def start(self) -> Self:
        """Waits until it has joined. It also listens for a moment before that, on a database that it then discards."""
        starts = len(self.log_lines("the node is up"))
        self.spawn()

        def serves() -> bool:
            return len(self.log_lines("the node is up")) > starts and accepts_connections(self.port)

        wait_until(lambda: not self.running or serves(), f"{self.node_name} to start", STARTUP)
        assert self.running, f"{self.node_name} did not start:\n{self.log}"
        return self

    def watch(self, *filters: str) -> Watcher:
        watcher = ClusterWatcher(self.port, *filters)
        self.scope.callback(watcher.close)
        return watcher

    def retained(self, topic_filter: str) -> dict[str, Message]:
        return ClusterWatcher.retained_at(self.port, topic_filter)

    @property
    def address(self) -> list[str]:
        return [*super().address, "-u", USERNAME, "-P", PASSWORD]


class Cluster:
    """Two nodes that share subscriptions and retained messages.

    Each replays only the topics that were retained through it, or existed when it started. `options` of ejabberd's
    `mod_mqtt` are merged over `WHOLE_REPLAYS`, where `None` restores the default.
    """

    def __init__(self, scope: Scope, options: Mapping[str, Any] | None = None) -> None:
        options = merged(WHOLE_REPLAYS, options or {})
        node = partial(ClusterNode, scope, options, peer_port=scope.port(), cookie=secrets.token_hex(16))
        first = node(peer_host="127.0.0.1")
        second = node(peer_host="127.0.0.2", after_start=[f"ok = ejabberd_cluster:join('{first.node_name}')"])
        self.nodes = (first, second)

    def __iter__(self) -> Iterator[ClusterNode]:
        return iter(self.nodes)

    def start(self) -> Self:
        for node in self.nodes:
            node.start()
        return self

    def other_than(self, node: Broker) -> ClusterNode:
        return next(other for other in self.nodes if other is not node)

    def gateway(self, node: ClusterNode) -> Gateway:
        """A gateway, not yet started, that tries `node` and then the other."""
        urls = [node.url, self.other_than(node).url]
        return Gateway(node, {"mqtt": {"url": urls, "username": USERNAME, "password": PASSWORD}})

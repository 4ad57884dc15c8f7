"""pysparkplug's edge node `yard/crane`. Each line of input is a JSON command, and is answered with a line of JSON."""

import json
import sys
from typing import Any

import pysparkplug as psp

GROUP, NODE = "yard", "crane"


def metrics(fields: list[dict[str, Any]]) -> tuple[Any, ...]:
    now = psp.get_current_timestamp()
    return tuple(
        psp.Metric(
            **{"timestamp": now, "name": None, **each, "datatype": psp.DataType[each.get("datatype", "UNKNOWN")]}
        )
        for each in fields
    )


class Driver:
    def __init__(self, port: int) -> None:
        self._port = port
        self._client = psp.Client()
        self._node: Any = None

    def connect(self, own: list[dict[str, Any]], devices: dict[str, list[dict[str, Any]]]) -> None:
        """`bdSeq` starts at 0 in each process, and rises with each call."""
        self._client = psp.Client()
        self._node = psp.EdgeNode(GROUP, NODE, metrics(own), self._client)
        for name, fields in devices.items():
            self._node.register(psp.Device(name, metrics(fields)))
        self._node.connect("127.0.0.1", port=self._port)

    def update(self, fields: list[dict[str, Any]], device: str | None) -> None:
        if device:
            self._node.update_device(device, metrics(fields))
        else:
            self._node.update(metrics(fields))

    def update_by_alias(self, fields: list[dict[str, Any]], device: str | None) -> None:
        """With neither names nor types, which `EdgeNode` always sends."""
        kind, payload = (psp.MessageType.DDATA, psp.DData) if device else (psp.MessageType.NDATA, psp.NData)
        topic = psp.Topic(message_type=kind, group_id=GROUP, edge_node_id=NODE, device_id=device)
        nameless = metrics([each | {"name": None} for each in fields])
        data = payload(psp.get_current_timestamp(), self._node._seq, nameless)
        self._client.publish(psp.Message(topic=topic, payload=data, qos=psp.QoS.AT_MOST_ONCE, retain=False))

    def deregister(self, device: str) -> None:
        self._node.deregister(device)

    def disconnect(self) -> None:
        self._node.disconnect()

    def decode_command(self, payload: str) -> list[tuple[str, str, Any]]:
        command = psp.NCmd.decode(bytes.fromhex(payload))
        return [(metric.name, metric.datatype.name, metric.value) for metric in command.metrics]


if __name__ == "__main__":
    driver = Driver(int(sys.argv[1]))
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps(getattr(driver, name)(*arguments)), flush=True)

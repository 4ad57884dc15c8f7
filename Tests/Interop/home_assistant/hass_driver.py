"""Home Assistant's core with only its MQTT integration. It prints each change of an entity's state as JSON.

Its own `hass` command would add the frontend, analytics and the discovery of devices on the network.
"""

import asyncio
import json
import logging
import sys

from homeassistant import auth, bootstrap, config_entries, core, core_config, loader, setup


def print_state(event: core.Event) -> None:
    if state := event.data["new_state"]:
        fields = {"entity": state.entity_id, "state": state.state, "attributes": dict(state.attributes)}
        print("state", json.dumps(fields, default=str), flush=True)


async def main(directory: str, broker_port: int, http_port: int) -> None:
    config = {"http": {"server_host": ["127.0.0.1"], "server_port": http_port}}
    hass = core.HomeAssistant(directory)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, config)
    assert await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    assert await setup.async_setup_component(hass, "homeassistant", config)
    await core_config.async_process_ha_core_config(hass, {"latitude": 52.0, "longitude": 5.0, "time_zone": "UTC"})
    assert await setup.async_setup_component(hass, "http", config)
    hass.bus.async_listen("state_changed", core.callback(print_state))

    entry = config_entries.ConfigEntry(
        domain="mqtt",
        title="Mosquitto",
        data={"broker": "127.0.0.1", "port": broker_port, "protocol": "5"},
        options={},
        source="user",
        version=2,
        minor_version=1,
        unique_id=None,
        discovery_keys={},
        subentries_data=None,
    )
    await hass.config_entries.async_add(entry)
    assert entry.state is config_entries.ConfigEntryState.LOADED, entry.state
    print("started", flush=True)
    await hass.async_run()


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING)
    asyncio.run(main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])))

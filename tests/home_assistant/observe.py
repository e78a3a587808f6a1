"""Runs in Home Assistant's own Python: starts its core with MQTT alone, and prints its entities.

    python observe.py FOLDER BROKER_PORT

Each change prints one line of JSON with every entity's state by name. It ends with standard input.
"""

import asyncio
import json
import sys

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.setup import async_setup_component


async def observe(folder, port):
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    # Counted as loaded, so that no web server starts and nothing looks for other hosts.
    hass.config.components.update({"http", "file_upload", "websocket_api"})
    await async_setup_component(hass, "homeassistant", {})

    @core.callback
    def show(_event):
        print(json.dumps({s.name: s.state for s in hass.states.async_all()}), flush=True)

    hass.bus.async_listen("state_changed", show)
    await hass.async_start()
    entry = config_entries.ConfigEntry(
        domain="mqtt",
        title="broker",
        data={"broker": "127.0.0.1", "port": port},
        options={},
        source="user",
        version=1,
        minor_version=1,
        unique_id=None,
        discovery_keys={},
        subentries_data=None,
    )
    await hass.config_entries.async_add(entry)
    await hass.async_add_executor_job(sys.stdin.read)
    await hass.async_stop()


asyncio.run(observe(sys.argv[1], int(sys.argv[2])))

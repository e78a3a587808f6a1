"""Retained messages by which Home Assistant discovers each beam as a device."""

import re

import msgspec

from modeshift.adapters.mqtt.topics import beam_topic, gateway_topic

_MILLIMETRES = {
    "device_class": "distance",
    "unit_of_measurement": "mm",
    "state_class": "measurement",
}

# Keyed by the field of the beam's state that each entity shows.
_ENTITIES: dict[str, tuple[str, dict[str, str]]] = {
    "alarm": ("binary_sensor", {"name": "Alarm", "device_class": "problem"}),
    "silent": ("binary_sensor", {"name": "Silent", "device_class": "problem"}),
    "state": ("sensor", {"name": "State"}),
    "position_mm": ("sensor", {"name": "Crack position", **_MILLIMETRES}),
    "depth_mm": ("sensor", {"name": "Crack depth", **_MILLIMETRES}),
    "last_reading_time": ("sensor", {"name": "Last reading", "device_class": "timestamp"}),
}


def discovery_messages(beam: str, gateway: str) -> dict[str, bytes]:
    """Payload by topic."""
    # An id allows only ASCII letters, digits, _ and -. Escaping _ too keeps distinct names so.
    node = "modeshift_" + re.sub(r"[^a-zA-Z0-9-]", lambda char: f"_{ord(char[0]):x}_", beam)
    messages = {}
    for field, (component, options) in _ENTITIES.items():
        value = f"value_json.{field}"
        if component == "binary_sensor":
            value = f"'ON' if {value} else 'OFF'"
        payload = {
            **options,
            "unique_id": f"{node}_{field}",
            "state_topic": beam_topic(beam, "state"),
            "value_template": "{{ " + value + " }}",
            # Not the sensor's availability: an alarm must stay in view after its cable is cut.
            "availability_topic": gateway_topic(gateway, "availability"),
            "device": {"identifiers": [node], "name": beam, "model": "modeshift beam"},
            "origin": {"name": "modeshift"},
        }
        messages[f"homeassistant/{component}/{node}/{field}/config"] = msgspec.json.encode(payload)
    return messages

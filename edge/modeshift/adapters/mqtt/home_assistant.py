"""Retained messages by which Home Assistant discovers each beam as a device."""

import re

import msgspec

from modeshift.adapters.mqtt.topics import STALE_AFTER_S, Topics

_MEASURED = {"state_class": "measurement"}
_MILLIMETRES = {"device_class": "distance", "unit_of_measurement": "mm", **_MEASURED}
_DAYS = {"device_class": "duration", "unit_of_measurement": "d", **_MEASURED}
_GROWTH = {"unit_of_measurement": "mm/d", "suggested_display_precision": 3, **_MEASURED}

# Each entity shows the field of the beam's state that is its key, unless `_VALUES` says otherwise.
_ENTITIES: dict[str, tuple[str, dict[str, object]]] = {
    "alarm": ("binary_sensor", {"name": "Alarm", "device_class": "problem"}),
    "silent": ("binary_sensor", {"name": "Silent", "device_class": "problem"}),
    "state": ("sensor", {"name": "State"}),
    "position_mm": ("sensor", {"name": "Crack position", **_MILLIMETRES}),
    "depth_mm": ("sensor", {"name": "Crack depth", **_MILLIMETRES}),
    "arc_mm": ("sensor", {"name": "Crack arc", **_MILLIMETRES}),
    "growth_mm_per_day": ("sensor", {"name": "Crack growth", **_GROWTH}),
    "days_left": ("sensor", {"name": "Days left at least", **_DAYS}),
    "last_reading_time": ("sensor", {"name": "Last reading", "device_class": "timestamp"}),
}
_VALUES = {
    "alarm": "'ON' if value_json.alarm else 'OFF'",
    "silent": "'ON' if value_json.silent else 'OFF'",
    "growth_mm_per_day": (
        "value_json.depth_mm_per_day if value_json.arc_mm_per_day is none"
        " else value_json.arc_mm_per_day"
    ),
    "days_left": "value_json.days_left[0] if value_json.days_left else None",
}


def discovery_messages(topics: Topics, beam: str, gateway: str) -> dict[str, bytes]:
    """Payload by topic."""
    # A discovery topic allows only ASCII letters, digits, _ and -. Escaping _ along with the rest
    # keeps distinct names distinct.
    prefix, escaped = _escaped(topics.prefix), _escaped(beam)
    device = f"{prefix}_{escaped}"
    node = f"{prefix}_{beam}" if re.fullmatch(r"[\w-]+", beam, re.ASCII) else f"{prefix}-{escaped}"
    messages = {}
    for field, (component, options) in _ENTITIES.items():
        payload = {
            **options,
            "unique_id": f"{device}_{field}",
            "state_topic": topics.beam(beam, "state"),
            "value_template": "{{ " + _VALUES.get(field, f"value_json.{field}") + " }}",
            "expire_after": round(STALE_AFTER_S),
            # Not the sensor's availability: an alarm must stay in view after its cable is cut.
            "availability_topic": topics.gateway(gateway, "availability"),
            "device": {"identifiers": [device], "name": beam, "model": "modeshift beam"},
            "origin": {"name": "modeshift"},
        }
        messages[f"homeassistant/{component}/{node}/{field}/config"] = msgspec.json.encode(payload)
    return messages


def _escaped(name: str) -> str:
    return re.sub(r"[^a-zA-Z0-9-]", lambda char: f"_{ord(char[0]):x}_", name)

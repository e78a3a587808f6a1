"""Listens to a port without knowing what it sends."""

import time
from collections import Counter

from msgspec import Struct

from modeshift.beam import Beam
from modeshift.capture.survey import Survey, survey
from modeshift.physics.modes import modal_basis
from modeshift_bridge.frequencies import FrequencyDecoder
from modeshift_bridge.port import Port
from modeshift_bridge.samples import Samples
from modeshift_bridge.stream import SampleDecoder

_MOST_READINGS_PER_S = 25  # Three rising values faster than this are samples.
_NAP_S = 0.02


class Probe(Struct, frozen=True, kw_only=True):
    port: str
    bytes: int
    format: str | None = None
    frequencies_hz: list[float | None] | None = None
    samples: Survey | None = None
    skipped: dict[str, int] = {}
    advice: list[str]


def probe(port: Port, seconds: float, beam: Beam | None) -> Probe:
    line_faults: Counter[str] = Counter()
    sample_faults: Counter[str] = Counter()
    line_decoder, sample_decoder = FrequencyDecoder(line_faults), SampleDecoder(sample_faults)
    lines, size = [], 0
    arrivals: list[tuple[float, Samples]] = []
    deadline_s = time.monotonic() + seconds
    while time.monotonic() < deadline_s:
        data = port.read(_NAP_S)
        arrived_s = time.monotonic()
        size += len(data)
        lines += line_decoder.feed(data)
        arrivals += [(arrived_s, part) for part in sample_decoder.feed(data)]
        time.sleep(_NAP_S)

    sample_count = sum(len(part.slots) for _, part in arrivals)
    if lines and sample_count < _MOST_READINGS_PER_S * seconds:
        return Probe(
            port=port.path,
            bytes=size,
            format="frequencies",
            frequencies_hz=lines[-1].hz,
            skipped=line_faults,
            advice=_input_advice(beam, "frequencies"),
        )
    if not arrivals:
        advice = (
            "Nothing could be decoded. Check the baud rate, and the format in docs/protocol.md."
            if size
            else "Nothing arrived. Check the cable and the sketch, or listen for more --seconds."
        )
        return Probe(port=port.path, bytes=size, advice=[advice])
    found = survey(arrivals, beam.sensor.sample_rate_hz if beam else None)
    advice_list = _input_advice(beam, "samples")
    if beam:
        hertz = modal_basis(beam.member).frequencies_hz
        if (reach := int((hertz < found.rate_hz / 2).sum())) < len(hertz):
            advice_list.append(
                f"This rate reaches {reach} of {len(hertz)} modes; modeshift plan shows the cost."
            )
    return Probe(
        port=port.path,
        bytes=size,
        format=sample_decoder.format,
        samples=found,
        skipped=sample_faults,
        advice=advice_list + found.advice,
    )


def _input_advice(beam: Beam | None, found: str) -> list[str]:
    return (
        [f'Set input = "{found}" for {beam.name}.'] if beam and beam.sensor.input != found else []
    )

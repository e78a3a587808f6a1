"""Listens to a port without knowing what it sends."""

import time
from collections import Counter
from itertools import islice

from msgspec import Struct

from modeshift.beam import Beam
from modeshift.capture.survey import Survey, survey
from modeshift.diagnosis.baseline import expectation
from modeshift_bridge.frequencies import FrequencyDecoder
from modeshift_bridge.port import Port
from modeshift_bridge.roles import SURVEY_ROWS
from modeshift_bridge.samples import Samples
from modeshift_bridge.stream import SampleDecoder

_MOST_READINGS_PER_S = 25  # Three rising values faster than this are samples.
_NAP_S = 0.02
_LONGEST_EXTRA_S = 15.0
_SHOWN_LINES = 5
_KEPT_BYTES = 4096


class Probe(Struct, frozen=True, kw_only=True):
    port: str
    bytes: int
    lines: list[str] = []
    """The first few as they were received, unless the port sends frames."""
    format: str | None = None
    frequencies_hz: list[float | None] | None = None
    samples: Survey | None = None
    skipped: dict[str, int] = {}
    advice: list[str]


def probe(port: Port, seconds: float, beam: Beam | None) -> Probe:
    line_faults: Counter[str] = Counter()
    sample_faults: Counter[str] = Counter()
    line_decoder, sample_decoder = FrequencyDecoder(line_faults), SampleDecoder(sample_faults)
    lines, size, opening, line_count = [], 0, b"", 0
    arrivals: list[tuple[float, Samples]] = []
    began_s = time.monotonic()
    while (elapsed_s := time.monotonic() - began_s) < seconds or (
        # Slow samples are listened to for longer, as the decoder holds the first ones back.
        _MOST_READINGS_PER_S * elapsed_s < line_count < 2 * SURVEY_ROWS
        and elapsed_s < seconds + _LONGEST_EXTRA_S
    ):
        data = port.read(_NAP_S)
        arrived_s = time.monotonic()
        size, line_count = size + len(data), line_count + data.count(b"\n")
        opening += data[: _KEPT_BYTES - len(opening)]
        lines += line_decoder.feed(data)
        arrivals += [(arrived_s, part) for part in sample_decoder.feed(data)]
        time.sleep(_NAP_S)

    shown = [] if sample_decoder.format == "frames" else _first_lines(opening)
    sample_count = sum(len(part.slots) for _, part in arrivals)
    if lines and sample_count < _MOST_READINGS_PER_S * elapsed_s:
        return Probe(
            port=port.path,
            bytes=size,
            lines=shown,
            format="frequencies",
            frequencies_hz=lines[-1].hz,
            skipped=line_faults,
            advice=_input_advice(beam, "frequencies"),
        )
    if not arrivals:
        return Probe(port=port.path, bytes=size, lines=shown, advice=[_why_undecoded(opening)])
    found = survey(arrivals, beam.sensor.sample_rate_hz if beam else None)
    advice_list = _input_advice(beam, "samples")
    if beam:
        hertz = expectation(beam.member, None).frequencies_hz
        filter_hz = arrivals[-1][1].bandwidth_hz
        if (count := int((hertz < (filter_hz or found.rate_hz / 2)).sum())) < len(hertz):
            limit = (
                f"The chip's filter at {filter_hz:.0f} Hz passes"
                if filter_hz
                else "This rate reaches"
            )
            advice_list.append(
                f"{limit} {count} of {len(hertz)} modes; modeshift plan shows the cost."
            )
    return Probe(
        port=port.path,
        bytes=size,
        lines=shown,
        format=sample_decoder.format,
        samples=found,
        skipped=sample_faults,
        advice=advice_list + found.advice,
    )


def _first_lines(data: bytes) -> list[str]:
    lines = filter(None, data.decode(errors="backslashreplace").splitlines())
    return [line[:100] for line in islice(lines, _SHOWN_LINES)]


def _why_undecoded(data: bytes) -> str:
    if not data:
        return "Nothing arrived. Check the cable and the sketch, or listen for more --seconds."
    # Some boards print a banner at another baud rate as they start, so the latest bytes decide.
    latest = data[len(data) // 2 :].decode(errors="replace")
    noise = sum(char == "\ufffd" or not (char.isprintable() or char.isspace()) for char in latest)
    if noise > 0.1 * len(latest):
        return "The bytes are neither text nor frames. Check the baud rate."
    return "The text is neither frequencies nor a stream of samples; see docs/protocol.md."


def _input_advice(beam: Beam | None, found: str) -> list[str]:
    return (
        [f'Set input = "{found}" for {beam.name}.'] if beam and beam.sensor.input != found else []
    )

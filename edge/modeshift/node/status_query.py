"""The node's status as `status` and `ack` see it: from the daemon, or else from what is stored."""

import os
from contextlib import suppress
from typing import NamedTuple

from modeshift.adapters.history.queries import latest_report, unsent_count
from modeshift.adapters.mqtt.topics import HEARTBEAT_S
from modeshift.adapters.state.baselines import BaselineStore
from modeshift.adapters.state.latch import Latch
from modeshift.adapters.state.locks import daemon_is_running
from modeshift.beam import Beam
from modeshift.config import Config
from modeshift.diagnosis.memory import Alarm
from modeshift.errors import BaselineError, StateError
from modeshift.node.checkpoint import UNREADABLE, Checkpoint, Moment, load_checkpoint, open_alarm
from modeshift.node.identity import identify
from modeshift.node.status import BeamStatus, GatewayStatus
from modeshift.node.status_socket import ask_daemon

NOT_ANSWERING = "the daemon is not answering"


class NodeStatus(NamedTuple):
    gateway: GatewayStatus
    beams: list[BeamStatus]
    alarms: dict[str, Alarm | None]


def read_status(config: Config, beams: list[Beam]) -> NodeStatus:
    snapshot = ask_daemon(config.state_dir)
    gateway = snapshot.gateway if snapshot else _stored_gateway(config)
    live = {status.beam: status for status in snapshot.beams} if snapshot else {}
    statuses, alarms = [], {}
    for beam in beams:
        if snapshot and beam.name in live:
            status, known = live[beam.name].aged(snapshot.age_s), snapshot.alarms[beam.name]
            if snapshot.age_s > HEARTBEAT_S:
                status = status.silenced("the daemon has stalled")
        else:
            status, known = _stored_beam(config, beam, gateway)
        alarms[beam.name] = open_alarm(Latch(config.state_dir, beam.name), known)
        statuses.append(status.with_alarm(alarms[beam.name]))
    return NodeStatus(gateway, statuses, alarms)


def _stored_gateway(config: Config) -> GatewayStatus:
    running = daemon_is_running(config.state_dir)
    problems, backlog = [NOT_ANSWERING] * running, 0
    if config.state_dir.exists() and not os.access(config.state_dir, os.W_OK):
        problems.append(f"{config.state_dir} cannot be written")
    try:
        backlog = unsent_count(config.state_dir)
    except StateError as error:
        problems.append(str(error))
    name = identify(config, config.beams).gateway
    return GatewayStatus(
        gateway=name, time=Moment.now().time, running=running, backlog=backlog, problems=problems
    )


def _stored_beam(
    config: Config, beam: Beam, gateway: GatewayStatus
) -> tuple[BeamStatus, Alarm | None]:
    problem = "the daemon is not " + ("reporting on this beam" if gateway.running else "running")
    try:
        BaselineStore(config.state_dir, beam).required()
    except BaselineError as error:
        problem = str(error)
    report, checkpoint, now = None, Checkpoint(), Moment.now()
    with suppress(*UNREADABLE):
        report = latest_report(config.state_dir, beam.name)
        checkpoint = load_checkpoint(config.state_dir, beam.name) or checkpoint
    age_s = now.age_of(checkpoint.last_reading or (Moment(report.time) if report else None))
    status = BeamStatus(beam=beam.name, gateway=gateway.gateway, time=now.time)
    return status.with_report(report, age_s).silenced(problem), checkpoint.alarm

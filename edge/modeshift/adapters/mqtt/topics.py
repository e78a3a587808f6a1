"""Where things are published. Names are validated in the configuration to be one level."""

from typing import Literal, NamedTuple

ONLINE, OFFLINE = b"online", b"offline"
HEARTBEAT_S = 30.0
"""The retained states are refreshed at least this often."""
STALE_AFTER_S = 3 * HEARTBEAT_S


class Topics(NamedTuple):
    """Each kind lies at its own depth under the prefix, so no two can collide."""

    prefix: str

    def beam(self, beam: str, leaf: Literal["report", "state", "availability"]) -> str:
        return f"{self.prefix}/{beam}/{leaf}"

    def gateway(self, gateway: str, leaf: Literal["state", "availability"]) -> str:
        return f"{self.prefix}/gateway/{gateway}/{leaf}"

    def own_copy(self, gateway: str, node: str, beam: str) -> str:
        """A beam's state again, where a node that uses the same names cannot overwrite it."""
        return f"{self.prefix}/gateway/{gateway}/{node}/{beam}"

    def levels(self, topic: str) -> list[str]:
        return topic.removeprefix(f"{self.prefix}/").split("/")

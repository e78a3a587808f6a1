"""The `modeshift` command. A subcommand's module is imported only when it is called."""

import os

from modeshift.cli.group import LazyGroup

# The matrices here are tiny: a BLAS thread pool would only add start-up time and memory.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

main = LazyGroup(
    "modeshift",
    package=__name__,
    help="Find cracks in beams from shifts in their natural frequencies.",
    summaries={
        "demo": "Crack a simulated strip or pole and watch the reports arrive.",
        "init": "Write a commented configuration file.",
        "plan": "Show what a beam needs and the smallest crack it can reveal.",
        "probe": "List serial ports, or check what one of them sends.",
        "calibrate": "Store the baseline of an intact beam.",
        "baselines": "List stored baselines, or restore one.",
        "run": "Monitor every beam and publish reports over MQTT.",
        "status": "Show each beam's state on this node.",
        "ack": "Acknowledge a latched alarm.",
        "history": "Print stored reports as CSV or JSON.",
        "report": "Write a printable HTML page for the inspector.",
        "watch": "Show a live table of every beam on a broker.",
        "locate": "Judge each table row or recording alone.",
        "replay": "Pass a table through the daemon's alarm logic.",
        "modes": "Measure the natural frequencies in recordings.",
        "inspect": "Follow-up tests: plate, echo and thermal.",
        "schema": "Print the JSON Schema of the report.",
    },
)

"""Records what a released program retains. From Tests/Interop:

    python -m upgrade.record PROGRAM upgrade/recordings/VERSION

The folder holds the bridge.yml to run, and gets retained.jsonl.
"""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import Broker, Scope

from .recording import Recording, retained_on
from .scene import populate


def record(program: Path, recording: Recording) -> None:
    with TemporaryDirectory() as directory, Scope(Path(directory)) as scope:
        broker = Broker(scope).start()
        populate(recording.gateway(broker, program))
        recording.write(retained_on(broker))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Records what a released program retains.")
    parser.add_argument("program", type=Path)
    parser.add_argument("folder", type=Path, help="holds the bridge.yml to run, and gets retained.jsonl")
    arguments = parser.parse_args()
    os.environ["no_proxy"] = "127.0.0.1,localhost"
    record(arguments.program.absolute(), Recording(arguments.folder))

"""Records what a release retains and offers. From Tests/Interop:

    python -m upgrade.record TREE PROGRAM upgrade/recordings/VERSION

The folder holds the bridge.yml to run. It gets whichever of retained.jsonl, offers.json and files.json it lacks.
"""

import argparse
import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import Broker, Scope

from .files import files_of
from .offers import KINDS
from .recording import Recording, retained_on
from .scene import populate


def record(tree: Path, program: Path, recording: Recording, scope: Scope) -> None:
    if not recording.retained_path.exists():
        broker = Broker(scope).start()
        populate(recording.gateway(broker, program))
        recording.write(retained_on(broker))
    if not recording.offers_path.exists():
        _write(recording.offers_path, {kind.__name__: sorted(kind(program, recording, scope)) for kind in KINDS})
    if not recording.files_path.exists():
        _write(recording.files_path, files_of(tree, program, scope))


def _write(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Records what a release retains and offers.")
    parser.add_argument("tree", type=Path, help="the release's source, for its samples and its manual")
    parser.add_argument("program", type=Path)
    parser.add_argument("folder", type=Path, help="holds the bridge.yml to run, and gets the recordings")
    arguments = parser.parse_args()
    os.environ["no_proxy"] = "127.0.0.1,localhost"
    with TemporaryDirectory() as directory, Scope(Path(directory)) as scope:
        record(arguments.tree, arguments.program.absolute(), Recording(arguments.folder), scope)

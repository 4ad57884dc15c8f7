"""Checks that the Swift targets keep to their layers, and to one thread."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
LAYERS = ["Base", "IO", "Model", "Rooms", "Posts", "Broker", "Doors", "Tasks", "Recorder", "App"]
"""Each imports only from itself and from those before it."""

COMMENT_OR_TEXT = re.compile(r'(?s)""".*?"""|#".*?"#|"(?:\\.|[^"\\\n])*"|//[^\n]*')
CONCURRENCY = re.compile(r"\b(?:Task\s*[{(.]|async\b|await\b|actor\s|Thread\b|Dispatch\w*|pthread_create\b)")


def layer_of(target: dict[str, Any]) -> int:
    """Tests and benchmarks come after every layer."""
    parts = Path(target["path"]).parts
    return LAYERS.index(parts[1]) if parts[0] == "Sources" else len(LAYERS)


def problems_of(target: dict[str, Any], targets: dict[str, dict[str, Any]]) -> Iterator[str]:
    name = target["name"]
    files = [Path(target["path"], source) for source in target["sources"] if source.endswith(".swift")]
    texts = {file: (ROOT / file).read_text() for file in files}
    imported = {found for text in texts.values() for found in re.findall(r"(?m)^(?:@testable )?import (\w+)", text)}
    imported &= targets.keys()
    named = set(target.get("target_dependencies", []))
    for module in sorted(imported - named):
        yield f"Package.swift: {name} imports {module}, and does not name it"
    for module in sorted(named - imported):
        yield f"Package.swift: {name} names {module}, and does not import it"
    for module in sorted(imported):
        if layer_of(targets[module]) > layer_of(target):
            yield f"Package.swift: {name} imports {module}, which is in a later layer"
    if layer_of(target) == len(LAYERS):
        return
    for file, text in texts.items():
        for found in CONCURRENCY.findall(COMMENT_OR_TEXT.sub("", text)):
            yield f"{file}: '{found.strip()}' may run Swift on a second thread, and reference counts are not atomic"


def main() -> int:
    command = ["swift", "package", "describe", "--type", "json"]
    described = json.loads(subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout)
    targets = {target["name"]: target for target in described["targets"]}
    problems = [problem for target in targets.values() for problem in problems_of(target, targets)]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())

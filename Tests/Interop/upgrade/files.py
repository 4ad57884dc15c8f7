"""The files that a release's users may have: its samples, what its `init` writes, and its manual's examples."""

import json
import os
import re
import shutil
from pathlib import Path

import yaml

from harness import Authority, Scope
from harness.gateway import merged

from .offers import run

SECRET = "a-secret-of-some-length"
DOORS = {
    "pusher": {"app_id": "1", "key": "key", "secret": SECRET},
    "socketio": {},
    "videosdk": {"secret": SECRET},
}
DEPOT = {"rooms": {"vans": {"zones": {"depot": {"lat": 52, "lon": 4, "radius": 80}}}}}


class Checker:
    """Runs a program's `check` beside the files, and with the variables, that a text may name."""

    def __init__(self, program: Path, scope: Scope) -> None:
        self._program = program
        self._folder = scope.path("check")
        self._folder.mkdir()
        authority = Authority(scope)
        server = authority.server()
        certificates = {"ca": authority.cert, "cert": server.cert, "fullchain": server.cert}
        for name, source in {**certificates, "key": server.key, "privkey": server.key}.items():
            shutil.copy(source, self._folder / f"{name}.pem")
        square = {"type": "Polygon", "coordinates": [[[4, 52], [5, 52], [5, 53], [4, 53], [4, 52]]]}
        (self._folder / "districts.geojson").write_text(json.dumps(square))
        for name in ("secret", "ttn.key"):
            (self._folder / name).write_text(SECRET + "\n")
        (self._folder / "names.csv").write_text("7,Clover\n")
        (self._folder / "url").write_text("https://127.0.0.1:8443/hooks\n")

    def problems(self, text: str) -> str | None:
        (self._folder / "bridge.yml").write_text(text)
        names = re.findall(r"\$\{(\w+)\}", text)
        env = os.environ | {name: "http://127.0.0.1:8000/" if "URL" in name else SECRET + name for name in names}
        result = run(self._program, "check", cwd=self._folder, env=env)
        return f"status {result.returncode}: {result.stderr}" if result.returncode else None


def files_of(tree: Path, program: Path, scope: Scope) -> dict[str, str]:
    """By where each comes from. An example that is not a whole file is given the doors and zone that it needs."""
    checker = Checker(program, scope)
    fresh = scope.path("bridge.yml")
    run(program, "init", "-c", fresh).check_returncode()
    files = {name: (tree / name).read_text() for name in ("bridge.yml", "packaging/docker/bridge.yml")}
    files["init"] = re.sub(r"\b[0-9a-f]{32,}\b", SECRET, fresh.read_text())
    for page in [tree / "README.md", *sorted((tree / "docs").rglob("*.md"))]:
        for number, text in enumerate(re.findall(r"(?s)```yaml\n(.*?)```", page.read_text()), start=1):
            if checker.problems(text):
                part = yaml.safe_load(text)
                context = DOORS | DEPOT if "[depot]" in text else DOORS
                text = yaml.safe_dump(merged(context, {"inputs": part} if isinstance(part, list) else part))
            files[f"{page.relative_to(tree)} {number}"] = text
    refused = {name: problems for name, text in files.items() if (problems := checker.problems(text))}
    assert not refused, refused
    return files

"""Runs the Autobahn suite, installed under the given prefix, against the WebSocket echo."""

import json
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

from harness import Echo, Scope

COMPRESSION = ["12.*", "13.*"]
PASSING = {"OK", "NON-STRICT", "INFORMATIONAL"}


def main(prefix: Path) -> int:
    reports = prefix / "reports"
    shutil.rmtree(reports, ignore_errors=True)
    reports.mkdir()
    with Scope(reports) as scope:
        echo = Echo(scope, "websocket").start()
        servers = [{"agent": "gangway", "url": f"ws://127.0.0.1:{echo.port}"}]
        spec = {"outdir": str(reports), "servers": servers, "cases": ["*"], "exclude-cases": COMPRESSION}
        command = [prefix / "bin/wstest", "--mode=fuzzingclient", "--spec", scope.file("spec.json", json.dumps(spec))]
        subprocess.run([str(word) for word in command], check=True, timeout=1800)

    cases = json.loads((reports / "index.json").read_text())["gangway"]
    failed = [name for name, case in cases.items() if not {case["behavior"], case["behaviorClose"]} <= PASSING]
    counts = Counter(case["behavior"] for case in cases.values())
    print(f"{len(cases)} cases:", ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()))
    print(f"Failed: {', '.join(failed) or 'none'}. The report is {reports / 'index.html'}")
    # The suite stops early, and without complaint, if it cannot connect.
    return 1 if failed or "10.1.1" not in cases else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))

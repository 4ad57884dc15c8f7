"""Runs seeded schedules of faults against the program that GANGWAY names, or else the debug build."""

import argparse
import os
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import replace
from pathlib import Path

from harness import GANGWAY

from .schedule import Schedule, seeded
from .trial import RECOVERY, Trial


def seeds_in(text: str) -> list[int]:
    first, _, last = text.partition("-")
    seeds = list(range(int(first), int(last or first) + 1))
    if not seeds:
        raise argparse.ArgumentTypeError(f"{text} holds no seed, since it runs backwards")
    return seeds


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m chaos", description=__doc__)
    parser.add_argument("--seeds", type=seeds_in, nargs="+", required=True, help="numbers, or ranges such as 1-20")
    parser.add_argument("--seconds", type=float, required=True, help="how long the traffic of each seed lasts")
    parser.add_argument("--directory", type=Path, required=True, help="where a seed that fails leaves its logs")
    parser.add_argument("--jobs", type=int, default=4, help="how many seeds run at once")
    parser.add_argument("--recovery", type=float, default=RECOVERY, help="seconds for all to come right afterwards")
    parser.add_argument("--no-faults", action="store_true", help="sends the traffic and breaks nothing")
    parser.add_argument(
        "--lacks", nargs="+", choices=["batch", "event_id", "tracks"], default=[], help="for an older program"
    )
    arguments = parser.parse_args()
    if not os.access(GANGWAY, os.X_OK):
        parser.error(f"there is no program at {GANGWAY}: build it, or set GANGWAY")
    return arguments


def try_schedule(schedule: Schedule, arguments: argparse.Namespace) -> tuple[bool, str]:
    directory = arguments.directory.absolute() / f"seed-{schedule.seed}"
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    trial = Trial(schedule, directory, arguments.lacks, arguments.recovery)
    trial.run()
    if trial.has_passed:
        shutil.rmtree(directory)
    return trial.has_passed, trial.report()


def main() -> int:
    arguments = parse_arguments()
    os.environ["no_proxy"] = "127.0.0.1,localhost"
    schedules = [seeded(seed, arguments.seconds) for seed in sorted(set().union(*arguments.seeds))]
    if arguments.no_faults:
        schedules = [replace(schedule, faults=()) for schedule in schedules]
    failed = []
    with ProcessPoolExecutor(arguments.jobs) as processes:
        seeds = {processes.submit(try_schedule, schedule, arguments): schedule.seed for schedule in schedules}
        for job in as_completed(seeds):
            has_passed, report = job.result()
            print(report, flush=True)
            if not has_passed:
                failed.append(seeds[job])
    print(f"{len(schedules) - len(failed)} of {len(schedules)} seeds passed.")
    if failed:
        print(f'To run the others again, give SEEDS="{" ".join(map(str, sorted(failed)))}".')
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

"""The command line: help, `check` and `translate`."""

import json
import os
import re
import select
import subprocess
from pathlib import Path

import pytest

from harness import GANGWAY, PATIENCE

PROJECT = Path(__file__).parents[3]


def gangway(*arguments, stdin="", cwd=PROJECT, env=None):
    return subprocess.run(
        [GANGWAY, *arguments],
        input=stdin,
        cwd=cwd,
        env={**os.environ, **(env or {})},
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE,
        check=False,
    )


def test_version():
    result = gangway("--version")
    assert result.returncode == 0
    assert re.fullmatch(r"gangway \d+\.\d+\.\d+\S*\n", result.stdout)


@pytest.mark.parametrize(("command", "flag"), [("run", "--with-broker"), ("check", "--config"), ("translate", "--to")])
def test_help_lists_each_command_and_each_command_its_flags(command, flag):
    assert f"\n  {command} " in gangway("--help").stdout
    result = gangway(command, "--help")
    assert result.returncode == 0
    assert flag in result.stdout
    assert gangway("help", command).stdout == result.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "Usage: gangway COMMAND"),
        ("chekc", "Did you mean 'check'?"),
        ("run --with-brokr", "Did you mean '--with-broker'?"),
        ("run --with-broker=no", "takes no value"),
        ("check -c", "-c needs a FILE"),
        ("check -c a --config b", "given twice"),
        ("check other.yml", "unexpected argument 'other.yml'"),
        ("check -c missing.yml", "missing.yml: cannot be read"),
        ("translate --from pusher", "--to is missing"),
        ("translate --from --to pusher", "--from needs a FORMAT"),
        ("translate --from xml --to pusher", "the choices are gangway"),
    ],
)
def test_bad_usage_exits_2_with_its_cause(arguments, cause):
    result = gangway(*arguments.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


def test_the_sample_file_is_the_default_and_is_valid():
    result = gangway("check")
    assert (result.returncode, result.stdout) == (0, "bridge.yml is valid\n")


@pytest.mark.parametrize("command", ["check", "run"])
def test_every_problem_of_a_file_is_reported_with_its_line(command, tmp_path):
    (tmp_path / "bad.yml").write_text("mqtt:\n  rot: live\nlog:\n  level: loud\n")
    result = gangway(command, "--config=bad.yml", cwd=tmp_path)
    assert result.returncode == 2
    assert result.stderr.splitlines() == [
        "bad.yml:2: unknown key 'rot' in 'mqtt'. Did you mean 'root'?",
        "bad.yml:4: 'log.level' cannot be 'loud'. Give one of debug, info, warning, error.",
    ]


def test_variables_come_from_the_environment(tmp_path):
    (tmp_path / "bridge.yml").write_text("socketio:\n  secret: ${TEST_SECRET}\n")
    assert gangway("check", cwd=tmp_path).returncode == 2
    assert gangway("check", cwd=tmp_path, env={"TEST_SECRET": "a=b"}).returncode == 0


def test_translate_reports_a_bad_line_and_goes_on():
    flags = ["--from", "gangway", "--to", "socketio", "--signal", "location"]
    result = gangway("translate", *flags, stdin="ana:1,2\r\nbo:122,37\r\nzoë:3.50,4")
    assert result.returncode == 1
    assert result.stdout.splitlines() == ['["update","ana:1,2"]', '["update","zoë:3.50,4"]']
    assert result.stderr == "line 2: latitude is out of range; the two may be swapped\n"


def test_a_reaction_survives_every_format_in_turn():
    payload = '{"signal":"reaction","user":"ana","emoji":"🎉"}'
    for source, target in [("gangway", "pusher"), ("pusher", "socketio"), ("socketio", "videosdk")]:
        payload = gangway("translate", "--from", source, "--to", target, stdin=payload).stdout
    result = gangway("translate", "--from", "videosdk", "--to", "gangway", "--room", "lobby", stdin=payload)
    assert result.returncode == 0
    expected = {"signal": "reaction", "room": "lobby", "user": "ana", "emoji": "🎉"}
    assert json.loads(result.stdout).items() >= expected.items()


def test_translate_answers_before_its_input_ends():
    command = [GANGWAY, "translate", "--from", "gangway", "--to", "socketio", "--signal", "like", "--user", "ana"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"pressed\n")
        assert select.select([process.stdout], [], [], PATIENCE)[0]
        assert process.stdout.readline() == b'["like",{"uuid":"ana"}]\n'

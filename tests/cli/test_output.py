import io
import json
import sys

import numpy as np

from milp_score import Progress
from milp_score.cli.output import live_progress, print_json

REPORTS = [
    Progress("compiling", 9, 0, 0.1),
    Progress("compiling", 9, 0, 0.2),
    Progress("enumerate", 9, 0, 1, message="A proof is out of reach."),
    Progress("enumerate", 7, 2.5, 3, share_done=0.25, seconds_left=600),
]


class Terminal(io.StringIO):
    def isatty(self):
        return True


def report_all(quiet=False):
    with live_progress(quiet) as progress:
        for report in REPORTS:
            progress(report)


def test_a_log_gets_each_message_once_and_no_status_line(capsys):
    report_all()
    printed = capsys.readouterr()
    assert (printed.out, [line[:9] for line in printed.err.splitlines()]) == (
        "",
        ["Compiling", "A proof i"],
    )
    report_all(quiet=True)
    assert capsys.readouterr().err == ""


def test_a_terminal_gets_the_status_line(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    report_all()
    assert "best 7  bound 2.5  3.0 s  25.0% done  about 10 min left" in terminal.getvalue()


def test_json_is_strict(capsys):
    print_json({"values": np.array([1.5, np.inf, np.nan]), "flag": np.True_})
    assert json.loads(capsys.readouterr().out) == {"values": [1.5, None, None], "flag": True}

# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
name: summary
type: stdout
short_description: Print a line for each task, with hosts folded into hostlists
version_added: 0.3.0
description:
  - Select it with C(stdout_callback = slurmwright.cluster.summary), or in E(ANSIBLE_STDOUT_CALLBACK).
  - A task that no host runs prints nothing. An error that many hosts share is printed once.
  - A task that takes long gets a line of progress. It serves any playbook, not only those of this collection.
author: The Slurmwright maintainers
"""

import os
import sys
import threading
import time
from typing import Any

from ansible import constants
from ansible.plugins.callback import CallbackBase

from ..plugin_utils import _ansible
from ..plugin_utils._engine import output
from ..plugin_utils._summary import Tally, recap

_COLORS = {
    "ok": constants.COLOR_OK,
    "changed": constants.COLOR_CHANGED,
    "failed, ignored": constants.COLOR_SKIP,
    "failed": constants.COLOR_ERROR,
    "unreachable": constants.COLOR_UNREACHABLE,
}
_CLEAR_LINE = "\r\x1b[K"


class CallbackModule(CallbackBase):  # type: ignore[misc]
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "slurmwright.cluster.summary"

    def __init__(self) -> None:
        super().__init__()
        self._tally, self._lock, self._pid = Tally(""), threading.RLock(), os.getpid()
        self._diffs: set[str] = set()
        self._line_is_live = False
        output.summarise = self._end_task
        threading.Thread(target=self._show_progress, daemon=True).start()

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool = False) -> None:
        self._end_task(Tally(task.get_name().rpartition(" : ")[2], quiet=task.action.endswith("._workflow")))

    v2_playbook_on_handler_task_start = v2_playbook_on_task_start

    def v2_runner_on_start(self, host: Any, task: Any) -> None:
        with self._lock:
            self._tally.running.add(host.get_name())

    def v2_runner_on_ok(self, result: Any) -> None:
        self._count(result, "ok")

    def v2_runner_on_skipped(self, result: Any) -> None:
        self._count(result, "")

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self._count(result, "failed, ignored" if ignore_errors else "failed")

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self._count(result, "unreachable")

    def v2_on_file_diff(self, result: Any) -> None:
        data = _ansible.result_of(result)[1]
        text = self._get_diff(data["diff"]) if data.get("changed") and data.get("diff") else ""
        if text and text not in self._diffs:
            self._diffs.add(text)
            self._print(text.rstrip("\n"))

    def v2_playbook_on_stats(self, stats: Any) -> None:
        self._end_task()
        self._print(recap({host: stats.summarize(host) for host in stats.processed}))

    def _count(self, result: Any, status: str) -> None:
        own, data, action = _ansible.result_of(result)
        self._handle_warnings(data)
        status = "" if status == "ok" and "include_" in action else status
        with self._lock:
            self._tally.add(
                own, self.host_label(result).rpartition(" -> ")[2].partition("(")[0], status, data, action
            )

    def _end_task(self, following: Tally | None = None) -> None:
        if os.getpid() != self._pid:  # A worker has only a copy.
            return
        with self._lock:
            for line, status in self._tally.lines():
                self._print(line, _COLORS[status])
            self._tally = following or Tally("")

    def _print(self, text: str, color: str | None = None) -> None:
        with self._lock:
            if self._line_is_live:
                self._display.display(_CLEAR_LINE, newline=False, screen_only=True)
            self._line_is_live = False
            self._display.display(text, color=color)

    def _show_progress(self) -> None:
        """A terminal has a line that is rewritten, and a log gets one each time the wait has doubled."""
        while True:
            time.sleep(1)
            with self._lock:
                if self._tally.is_overdue():
                    self._print(self._tally.progress())
                elif sys.stdout.isatty() and self._tally.running and self._tally.seconds > 2:
                    line = self._tally.progress()[: self._display.columns - 1]
                    self._display.display(f"{_CLEAR_LINE}{line}\r", newline=False, screen_only=True)
                    sys.stdout.flush()
                    self._line_is_live = True

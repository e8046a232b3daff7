"""Runs kerntune for one host, and lends it Ansible's connection and variables.

kerntune asks in lines of JSON on a socket (src/cli/ansible.rs, src/engine/transport/relay.rs), and prints its report.
"""

from __future__ import annotations

import json
import shutil
import socket
import subprocess
from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ansible.constants import DEFAULT_HASH_BEHAVIOUR
from ansible.errors import AnsibleActionFail, AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

from ..plugin_utils.deadline import Overdue, deadline
from ..plugin_utils.result import task_result
from ..plugin_utils.spelling import Writer
from ..plugin_utils.variables import Views, value_of

PROTOCOL = 2
INLINE = ("name", "tunings", "rollout")
LEAST_TIMEOUT = 30


class ActionModule(ActionBase):  # type: ignore[misc]  # Ansible ships no types
    _VALID_ARGS = frozenset(("playbook", *INLINE))

    @classmethod
    def finalize_task_arg(cls, name: str, value: object, templar: Any, context: object) -> object:
        """The templates in a tuning are kerntune's to render: only it has `facts`."""
        if name in ("tunings", "rollout"):
            return templar.resolve_to_container(value) if isinstance(value, str) else value
        return super().finalize_task_arg(name, value, templar, context)

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        variables, playbook = task_vars or {}, self._playbook()
        path = Path(playbook.get("path", ""))
        tuning_dir = str(path.parent) if path.is_file() else None
        self._views = Views(self._task.get_variable_manager(), self._loader, variables, tuning_dir)
        task = {
            "host": variables["inventory_hostname"],
            "groups": variables["groups"],
            "inventory_groups": self._views.inventory_groups(),
            "playbook": playbook,
            "check": bool(self._task.check_mode),
            "merges": DEFAULT_HASH_BEHAVIOUR == "merge",
        }
        # Scripts go to standard input whatever the configuration says, and none may run twice.
        for option, value in (("pipelining", True), ("reconnection_retries", 0)):
            if self._connection.has_option(option):
                self._connection.set_option(option, value)

        report, messages = self._converse(task)
        self._display.vvv(messages, host=task["host"])
        if not report:
            errors = [line for line in messages.splitlines() if not line.startswith("Reading ")]
            raise AnsibleActionFail("\n".join(errors) or "kerntune ended without a report")
        for line in messages.splitlines():
            if line.startswith("warning: ") and not self._task.no_log:
                self._display.warning(line.removeprefix("warning: "))
        return task_result(json.loads(report), bool(self._task.diff))

    def _playbook(self) -> dict[str, str]:
        args = self._task.args
        if set(args) == {"playbook"}:
            path = str(args["playbook"])
            return {"path": path if path.startswith("builtin:") else self._find_needle("files", path)}
        if "playbook" in args or not {"name", "tunings"} <= set(args):
            raise AnsibleActionFail("give either `playbook`, or `name` and `tunings`")
        writer = Writer()
        text = writer.text({key: args[key] for key in INLINE if key in args})
        if writer.unspelled:
            raise AnsibleActionFail(
                f"Ansible made a boolean of a value in `{writer.unspelled[0]}`, and its spelling is lost: "
                'put it in quotes, as in "off"'
            )
        return {"text": text}

    def _converse(self, task: dict[str, Any]) -> tuple[str, str]:
        """Answers kerntune until it ends, and returns what it printed on each stream."""
        program = shutil.which("kerntune")
        if not program:
            raise AnsibleActionFail("kerntune is not on the controller's PATH")
        timeout = max(LEAST_TIMEOUT, int(self.get_connection_option("timeout") or 0))
        command = [program, "ansible", f"--protocol={PROTOCOL}", f"--timeout={timeout}", "--yes", "--format=json"]
        ours, theirs = socket.socketpair()
        with theirs:
            process = subprocess.Popen(
                command, stdin=theirs.fileno(), stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8"
            )
        with ThreadPoolExecutor(1) as pool, ours, ours.makefile("rb") as requests:
            printed = pool.submit(process.communicate)
            try:
                for line in requests:
                    ours.sendall(json.dumps(self._answer(json.loads(line), task)).encode() + b"\n")
            except BaseException:
                process.kill()
                raise
            return printed.result()

    def _answer(self, request: dict[str, Any], task: dict[str, Any]) -> dict[str, Any]:
        if request["ask"] == "task":
            return task
        if request["ask"] == "run":
            return self._run_script(b64decode(request["script"]), request["fresh"], request["seconds"])
        host, names = (request["host"], [request["name"]]) if "host" in request else (None, request["names"])
        writer = Writer()
        try:
            if request["of"] == "play":
                found = self._views.of_play(host)
                own = request.get("own", ["facts"])
                values = {name: value_of(name, found, own, self._templar) for name in names if name in found}
            else:
                found = self._views.of_command_line(host or task["host"])
                values = {name: found[name] for name in names if name in found}
            return {"found": {"yaml": writer.text(values), "unspelled": sorted(set(writer.unspelled))}}
        except AnsibleError as error:
            return {"failed": str(error)}

    def _run_script(self, script: bytes, fresh: bool, seconds: float) -> dict[str, Any]:
        try:
            with deadline(seconds):
                if fresh and self._connection.transport != "local":
                    self._connection.reset()
                ran = self._low_level_execute_command("/bin/sh", in_data=script, encoding_errors="surrogateescape")
        except Overdue:
            return {"overdue": {}}
        except AnsibleConnectionFailure as error:
            return {"unreachable": str(error)}
        except AnsibleError as error:
            return {"refused": str(error)}
        streams = {name: ran[name].encode(errors="surrogateescape") for name in ("stdout", "stderr")}
        return {"ran": {name: b64encode(data).decode() for name, data in streams.items()}}

"""The options by which a validation module is given its files, and the way in which it answers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ._config.folder import read_folder
from ._findings import Finding, errors, without

ARGUMENTS: dict[str, Any] = {
    # The texts may hold passwords, and Ansible logs a module's arguments.
    "files": {"type": "dict", "no_log": True},
    "path": {"type": "path"},
    "ignore_rules": {"type": "list", "elements": "str", "default": []},
}
EXCLUSIVE = [("files", "path")]
DEFAULT_PATH = "/etc/slurm"


def given_files(params: Mapping[str, Any]) -> Mapping[str, str]:
    """Texts by name, with slurm.conf among them. Raises ValueError with a message for the user."""
    if params["files"] is not None:
        for name, text in params["files"].items():
            if not isinstance(text, str):
                raise ValueError(f"files: The value of {name} is not text. Give each file's content.")
        if "slurm.conf" not in params["files"]:
            raise ValueError("files: There is no slurm.conf. Give its content under that name.")
        return dict(params["files"])
    path = params["path"] or DEFAULT_PATH
    try:
        folder = read_folder(path)
    except OSError as error:
        raise ValueError(
            f"path: Cannot read {path}: {error.strerror}. Name a slurm.conf or its folder."
        ) from None
    for name, reason in folder.unreadable.items():
        if name != "slurmdbd.conf":
            raise ValueError(f"path: Cannot read {folder.paths[name]}: {reason}.")
    if "slurm.conf" not in folder:
        raise ValueError(f"path: {path} holds no slurm.conf. Name a slurm.conf or its folder.")
    return folder


def report(module: Any, findings: Iterable[Finding], **more: Any) -> None:
    """End the module: failing on errors, and passing warnings on to Ansible."""
    kept = without(findings, module.params["ignore_rules"])
    for finding in kept:
        if finding.severity == "warning":
            module.warn(str(finding))
    result = {"changed": False, "findings": [finding.as_dict() for finding in kept], **more}
    if failures := errors(kept):
        module.fail_json(msg="\n".join(map(str, failures)), **result)
    module.exit_json(**result)

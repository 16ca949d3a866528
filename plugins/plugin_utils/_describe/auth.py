"""Slurm's own authentication in place of munge."""

from __future__ import annotations

from ...module_utils._config.writer import RenderError
from ...module_utils._host.auth import SLURM, uses_slurm
from .cluster import COMPUTE, CONTROLLER, DATABASE
from .model import Model
from .variable import Variable

VARIABLES = (
    Variable("slurm_auth", "cluster", "str", "munge").means(
        "How hosts prove who they are: `munge`, or from Slurm 23.11 `slurm`, which needs no munge."
    ),
    Variable("slurm_auth_key", "cluster", "str", None, secret=True).means(
        "With `slurm_auth: slurm`, the key in base64, best from a vault. Without it the controller's is "
        "kept, or one is made."
    ),
    Variable("slurm_auth_key_id", "cluster", "str", "").means(
        "Any label. With `slurm_auth: slurm`, setting a new one rotates to a newly generated key."
    ),
)


def key_variable(auth: str) -> str:
    """The one that gives the key. With _id after it, it is the one that labels it."""
    return "slurm_auth_key" if auth == SLURM else "slurm_munge_key"


def contribute(model: Model) -> None:
    cluster, bundle = model.cluster, model.bundle
    if cluster.auth not in ("munge", SLURM):
        raise RenderError("slurm_auth", f"{cluster.auth[:80]!r} is no method.", "Write munge or slurm.")
    if cluster.auth != SLURM:
        for name in ("slurm_auth_key", "slurm_auth_key_id"):
            if cluster.variables[name]:
                fix = f"Set slurm_auth to slurm, or use {name.replace('auth', 'munge')}."
                raise RenderError(name, "It has no effect with munge.", fix)
        return
    if model.release < (23, 11):
        raise RenderError("slurm_auth", f"Slurm {model.release} has no auth/slurm.", "Use munge until 23.11.")
    for key, plugin in (("AuthType", "auth/slurm"), ("CredType", "cred/slurm")):
        if not uses_slurm(model.typed.get(key) or ""):
            model.need(key, plugin, "slurm_auth: slurm")
    bundle.auth = SLURM
    # Clients get their credentials from whichever daemon their host has.
    served = {host for role in (CONTROLLER, COMPUTE, DATABASE) for host in cluster.role(role)}
    bundle.services["sackd"] = frozenset(cluster.hosts.keys() - served)

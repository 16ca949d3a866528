"""How hosts prove who they are. Neither a key nor a useful credential leaves a host by these functions."""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .commands import Runner, run
from .installation import current as here


class Munge(NamedTuple):
    service: str = "munge"
    program: str = "munged"
    account: str = "munge"
    uid: int = 64031
    """A new account gets this ID, unless the hosts or the inventory have another."""
    key: str = "/etc/munge/munge.key"
    socket: str = "/run/munge/munge.socket.2"
    log: str = "/var/log/munge/munged.log"


MUNGE = Munge()
SLURM = "slurm"
"""The value of slurm_auth for Slurm's own plugin."""
SLURM_KEY, SLURM_KEYS = "slurm.key", "slurm.jwks"
"""Both lie beside slurm.conf. The second exists only during a rotation, and then wins."""
_NOBODY = "65534"
# unmunge exits with these only after the key has fitted: expired, from the future, seen before.
_KEY_FITS = (0, 15, 16, 17)
_INVALID = 14


def uses_munge(auth_type: str) -> bool:
    return auth_type.rpartition("/")[2] in ("", "munge")


def uses_slurm(auth_type: str) -> bool:
    return auth_type.rpartition("/")[2] == SLURM


def key_path(auth: str, config_dir: str) -> str:
    return f"{config_dir}/{SLURM_KEY}" if auth == SLURM else MUNGE.key


def own_key_path() -> str:
    return key_path(here.auth, here.config_dir)


def key_environment(config_dir: str) -> dict[str, str]:
    """For a program that would look for the keys beside its fetched files. This selects auth/slurm."""
    return {"SLURM_SACK_KEY": f"{config_dir}/{SLURM_KEY}", "SLURM_SACK_JWKS": f"{config_dir}/{SLURM_KEYS}"}


def key_set(keys: Sequence[bytes]) -> bytes:
    """The content of slurm.jwks. Slurm signs with the first key, and names it in each message."""
    entries = [
        {
            "alg": "HS256",
            "kty": "oct",
            "kid": hashlib.sha256(b"kid" + key).hexdigest()[:16],
            "k": base64.b64encode(key).decode(),
            **({} if index else {"use": "default"}),
        }
        for index, key in enumerate(keys)
    ]
    return f"{json.dumps({'keys': entries}, indent=2)}\n".encode()


def sack_listens() -> bool:
    """Whether one of Slurm's daemons offers this host's clients their credentials."""
    with suppress(OSError):
        return any(line.endswith("/sack.socket") for line in Path("/proc/net/unix").read_text().splitlines())
    return False


def works() -> bool:
    credential, _ = make_credential(None)
    return bool(credential and accepts(credential, None))


def make_credential(socket: str | None, runner: Runner = run) -> tuple[str | None, str]:
    """A credential of the user nobody, good for as long as munged allows, or else munge's complaint."""
    argv = ["munge", "--no-input", "--ttl=-1", f"--uid={_NOBODY}", f"--gid={_NOBODY}", *_at(socket)]
    done = runner(argv, timeout=10)
    return (None, done.stderr.strip().rpartition("\n")[2]) if done.status else (done.stdout, "")


def accepts(credential: str, socket: str | None, runner: Runner = run) -> bool | None:
    """None if this host's munged could not say."""
    status = runner(["unmunge", "--no-output", *_at(socket)], stdin=credential, timeout=10).status
    return True if status in _KEY_FITS else False if status == _INVALID else None


def fingerprint(key: Path, salt: str) -> str | None:
    """The result can be compared only with others of the same run."""
    with suppress(OSError):
        return hashlib.pbkdf2_hmac("sha256", key.read_bytes(), salt.encode(), 1000).hex()
    return None


def _at(socket: str | None) -> list[str]:
    return [f"--socket={socket}"] if socket else []

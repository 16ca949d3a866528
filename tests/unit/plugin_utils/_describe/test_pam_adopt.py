"""Our lines in sshd's PAM file, judged by the real libpam with pam_deny in place of Slurm's module."""

import ctypes
import ctypes.util
import re

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._host.pam import pam_files
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._describe.pam_adopt import with_adoption

ACCOUNT = "account sufficient pam_localuser.so\naccount required pam_deny.so\n"
SESSION = "# comment\nsession [default=1] pam_permit.so\n-session optional pam_systemd.so\n"
DEBIAN = {
    "sshd": "@include common-auth\n@include common-account\n@include common-session\n",
    "common-auth": "auth required pam_deny.so\n",
    "common-account": ACCOUNT,
    "common-session": SESSION,
}
ENTERPRISE = {
    "sshd": "#%PAM-1.0\nauth substack password-auth\naccount include password-auth\n"
    "session include password-auth\nsession include postlogin\n",
    "password-auth": f"auth required pam_deny.so\n{ACCOUNT}{SESSION}",
    "postlogin": "session optional pam_umask.so\n",
}
both = pytest.mark.parametrize("files", [DEBIAN, ENTERPRISE], ids=["debian", "enterprise"])


def admits(folder, files, user):
    library = ctypes.CDLL(ctypes.util.find_library("pam"))
    if not hasattr(library, "pam_start_confdir"):
        pytest.skip("This needs Linux-PAM 1.4 or later.")
    for name, text in files.items():
        text = re.sub(r"(include|substack) ", rf"\1 {folder}/", text)
        (folder / name).write_text(text.replace("pam_slurm_adopt", "pam_deny"))
    handle, conversation = ctypes.c_void_p(), (ctypes.c_void_p * 2)()
    assert not library.pam_start_confdir(
        b"sshd", user.encode(), conversation, bytes(folder), ctypes.byref(handle)
    )
    status = library.pam_acct_mgmt(handle, 0)
    library.pam_end(handle, status)
    return not status


@both
def test_a_local_user_needs_a_job_but_administrators_do_not(tmp_path, files):
    users = ("nobody", "root", "daemon", "bin")
    guarded = {**files, "sshd": with_adoption(files, ["@daemon"], ["bin"])}

    assert admits(tmp_path, files, "nobody")
    assert [admits(tmp_path, guarded, user) for user in users] == [False, True, True, True]


def test_administrators_still_face_the_hosts_own_checks(tmp_path):
    files = {**DEBIAN, "common-account": "account required pam_deny.so\n"}

    assert not admits(tmp_path, {**files, "sshd": with_adoption(files, ["daemon"], [])}, "daemon")


@both
def test_pam_systemd_is_kept_out_of_ssh_sessions(files):
    lines = [
        line for line in with_adoption(files, [], []).splitlines() if re.match("-?session|@.*session", line)
    ]

    assert lines[:2] == ["session [default=1] pam_permit.so", "-session optional pam_permit.so"]
    assert lines[2:] == (["session include postlogin"] if files is ENTERPRISE else [])


@both
def test_the_file_is_stable_and_remembers_ansibles_accounts(tmp_path, files):
    text = with_adoption(files, [], ["deploy"])
    for name, each in {**files, "sshd": text}.items():
        (tmp_path / name).write_text(each)

    assert with_adoption(pam_files(tmp_path), [], []) == text
    assert with_adoption(pam_files(tmp_path), [], ["ci"]) == with_adoption(files, [], ["ci", "deploy"])

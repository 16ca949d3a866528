"""slurmdbd.conf becomes a host in slurm_database and its variables."""

from __future__ import annotations

from ...module_utils._store.files import DATABASE_CONF
from .hosts import Hosts
from .secrets import refer
from .settings import global_keys
from .side_files import document_of
from .site import FILE_LEFT, Data, Site
from .text import Comment

_LOCAL = ("", "localhost", "127.0.0.1", "::1")


def read_database(site: Site, hosts: Hosts) -> tuple[Data, Data]:
    """The group's hosts and the variables. Without the file, slurmdbd is someone else's and stays so."""
    used = site.conf.get("AccountingStorageType").endswith("slurmdbd")
    if DATABASE_CONF in site.files.unreadable:
        message = f"{DATABASE_CONF} is left where it is: {site.files.unreadable[DATABASE_CONF]}."
        site.report(FILE_LEFT.finding(message, "Import as root if slurmdbd is to be taken over too."))
    elif DATABASE_CONF in site.files and not used:
        message = f"{DATABASE_CONF} is left where it is, as slurm.conf does not use slurmdbd."
        site.report(FILE_LEFT.finding(message, "Nothing, unless AccountingStorageType has been forgotten."))
    if DATABASE_CONF not in site.files or not used:
        return {}, {}
    document = document_of(site, DATABASE_CONF)
    names = (document.get("DbdHost"), site.conf.get("AccountingStorageHost"))
    primary = site.conf.controllers[0].name.partition(",")[0]
    host = hosts.server(next((name for name in names if name not in _LOCAL), primary))
    variables: Data = {
        "slurm_dbd_conf": global_keys(site, document, but=("StoragePass",)),
        "slurm_database_install": False,
    }
    if password := document.get("StoragePass"):
        variables[Comment("While this is not set, the password on the host is kept.")] = None
        variables["slurm_database_password"] = refer(site, "StoragePass", password, needed=False)
    return {host: None}, variables

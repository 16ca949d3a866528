"""Whether the files that the chosen plugins need are there, and whether those that are there get read."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from .._config.plugin_files import NAMESPACES
from .._findings import Example, Finding, Rule
from .context import Context
from .lua import check_script

PLUGIN_FILE_MISSING = Rule(
    "plugin-file-missing",
    "error",
    "A plugin is chosen, and the file without which its daemon exits is not beside slurm.conf.",
    "The Lua plugins need their script, node_features/helpers needs helpers.conf, namespace/linux needs "
    "namespace.yaml, and the profiling plugins need acct_gather.conf. If you put the file on the hosts in "
    "another way, ignore this rule.",
    Example(
        "JobSubmitPlugins=lua",
        "JobSubmitPlugins=lua\n# job_submit.lua\n"
        "function slurm_job_submit(job, partitions, uid) return slurm.SUCCESS end\n"
        "function slurm_job_modify(job, record, partitions, uid) return slurm.SUCCESS end",
    ),
    ("Unable to stat /etc/slurm/job_submit.lua", "Could not find namespace.yaml file"),
)
FILE_MISSING = Rule(
    "companion-file-missing",
    "warning",
    "A file that nodes or submit hosts need is not beside slurm.conf.",
    "slurmd exits without job_container.conf, a node with GPUs is drained without gres.conf, and sbatch and "
    "srun exit without cli_filter.lua. This is a warning, since they may be kept on those hosts alone.",
    Example.within(
        "GresTypes=gpu\nNodeName=n[1-4] Gres=gpu:2@", "", "\n# gres.conf\nName=gpu File=/dev/nvidia[0-1]"
    ),
    ("Ignoring file-less GPU", "failed to initialize cli_filter plugin", "No job_container.conf file"),
)
FILE_UNUSED = Rule(
    "file-unused",
    "warning",
    "A plugin's file is there, and nothing makes Slurm read it.",
    "Slurm reads such a file only if slurm.conf chooses its plugin, and a file in plugstack.conf.d only if "
    "plugstack.conf includes it. It logs nothing about the others.",
    Example(
        "# plugstack.conf.d/site.conf\nrequired /opt/site/spank.so",
        "# plugstack.conf\ninclude plugstack.conf.d/*.conf\n"
        "# plugstack.conf.d/site.conf\nrequired /opt/site/spank.so",
    ),
)


class _Need(NamedTuple):
    file: str
    key: str
    plugin: str
    daemon: str = "slurmctld"
    """Which one exits without the file."""
    since: tuple[int, int] = (0, 0)
    """Before this release, the file's absence is no error."""


_NEEDS = (
    _Need("job_submit.lua", "JobSubmitPlugins", "lua"),
    _Need("cli_filter.lua", "CliFilterPlugins", "lua", "sbatch and srun", (99, 0)),
    _Need("jobcomp.lua", "JobCompType", "jobcomp/lua", since=(23, 2)),
    _Need("burst_buffer.lua", "BurstBufferType", "burst_buffer/lua", since=(24, 5)),
    _Need("helpers.conf", "NodeFeaturesPlugins", "node_features/helpers"),
    _Need(NAMESPACES, "NamespaceType", "namespace/linux", "slurmd"),
)


def is_read(context: Context, file: str) -> bool:
    """Whether a daemon reads a plugin's file. That is assumed where slurm.conf can't tell."""
    switches = {
        "burst_buffer.conf": ("BurstBufferType",),
        "gres.conf": ("GresTypes",),
        "job_container.conf": ("JobContainerType", "NamespaceType"),
    }.get(file)
    if switches:
        return not context.trusts(*switches) or any(map(context.pair, switches))
    return all(_chosen(context, need) or not context.trusts(need.key) for need in _NEEDS if need.file == file)


def _key(context: Context, need: _Need) -> str:
    old = need.key == "NamespaceType" and not context.pair(need.key) and context.release >= (25, 11)
    return "JobContainerType" if old else need.key


def _chosen(context: Context, need: _Need) -> bool:
    return context.loads(_key(context, need), need.plugin.rpartition("/")[2])


def check_plugin_files(context: Context) -> Iterator[Finding]:
    for need in _NEEDS:
        fatal, key = context.release >= need.since, _key(context, need)
        if need.file == "cli_filter.lua" and context.mentions("CliFilterParameters", "cli_filter_lua_path="):
            continue
        if need.file in context.files and not is_read(context, need.file):
            message = f"Slurm would not read this file, since {need.key} does not choose {need.plugin}."
            fix = f"Set {need.key}={need.plugin}, or remove the file."
            yield FILE_UNUSED.finding(message, fix, file=need.file)
        elif need.file in context.files and need.file.endswith(".lua"):
            yield from check_script(context, need.file, fatal or need.file == "cli_filter.lua")
        elif _chosen(context, need) and context.trusts(key) and context.absent(need.file):
            effect = f"{need.daemon} would not start"
            if not fatal and need.daemon == "slurmctld":
                effect = "the plugin would fail whenever it is called"
            message = f"{key} chooses {need.plugin}, and there is no {need.file}, so {effect}."
            fix = f"Put {need.file} beside slurm.conf, or remove the plugin."
            yield context.report(
                PLUGIN_FILE_MISSING if fatal else FILE_MISSING, context.pair(key), message, fix
            )

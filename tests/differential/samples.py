"""Values to try for each key: right ones, nearly right ones and the accidents of templates."""

from __future__ import annotations

from random import Random

from ansible_collections.slurmwright.cluster.plugins.module_utils._config.keys import Key, Kind
from ansible_collections.slurmwright.cluster.plugins.module_utils._config.values import LOG_LEVELS
from ansible_collections.slurmwright.cluster.plugins.module_utils._rules import vocabulary

Manual = dict[str, dict[str, list[str]]]

_HOST_KEYS = """SlurmctldHost ControlMachine ControlAddr SlurmctldAddr SlurmUser SlurmdUser
    StateSaveLocation PluginDir SlurmctldPidFile SlurmctldLogFile SlurmSchedLogFile
    AuthInfo JobCompLoc SlurmctldHttpAuthParameters SlurmdHttpAuthParameters
    SlurmdSpoolDir SlurmdPidFile SlurmdLogFile TmpFS
    AccountingStorageHost AccountingStorageBackupHost AccountingStorageExternalHost DbdHost DbdAddr
    DbdBackupHost StorageHost StorageBackupHost StorageUser StoragePass StoragePassScript StorageParameters
    PidFile LogFile ArchiveDir AllowUserBoot CgroupPlugin CgroupMountpoint"""
HOST_KEYS = frozenset(_HOST_KEYS.split())
"""Keys whose values are right or wrong according to the host, which text can't show."""

_HOST_WORDS = """slurmdbd ctld_relay jwt slurm mysql elasticsearch kafka ipmi xcc ofed
    rrd s2n datawarp hpe_slingshot nvidia_imex knl_cray knl_generic cray_aries
    script filetxt DisableIPv4 NoCtldInAddrAny gpu rsmi nonstop
    pmix pmix_v2 pmix_v3 pmix_v4 pmix_v5 pmix_v6"""
HOST_WORDS = frozenset(_HOST_WORDS.split())
"""Plugins and options that need a package, a server, a script or hardware which the judge's host lacks."""

ACCIDENTS = (
    "None",
    '""',
    "True",
    "False",
    "{{ x }}",
    "['a', 'b']",
    "['a','b']",
    "'a'",
    "a b",
    "-1",
    "0",
    "1",
)

_BY_KIND = {
    Kind.INTEGER: """0 1 2 3 4 8 16 60 100 500 1000 10000 20000 65533 65535 65536 100000 4294967295
        4294967296 -1 010 08 0x10 +5 1k 64K 2G 1.5 1e3 1,000 10s UNLIMITED infinite none auto yes""",
    Kind.SWITCH: "0 1 2 yes NO true",
    Kind.FLOAT: "0 50 99.5 100 150 99,5 90% -1 1e2 .5 UNLIMITED yes",
    Kind.BOOLEAN: "YES no True FALSE 1 0 up down on off y n 2 enabled",
    Kind.TIME: """0 5 60 30:00 12:00:00 72:00:00 1-0 2-12 1-06:30 7-00:00:00 1- -1 -5 24h 1d 1.5 1:2:3:4
        1-2-3 1: :30 1::2 1:00-2 INFINITE unlimited NONE 365-00:00:00 99999999""",
    Kind.HOSTLIST: """n1 n[1-2] n[1-4] n[3-4] n[1-5] n[01-04] n[4-1] n[1:4] n[1,3] N[1-4] n[1-2],n4
        n[1-2]-ib n[] n[a-d] ALL all ALL,n1 fast n1,,n2 n1;n2 n* m[1-4] l[1-2] l1 top 10.77.0.[31-34]
        10.77.0.[31-33] 10.77.0.[31-35] 10.77.0.31""",
    Kind.TEXT: "/bin/true /usr/bin/true true x",
}
_BY_KEY = {
    "AccountingStorageTRES": """cpu mem,node gres/gpu license/matlab gpu fs/disk fs/lustre ic/ofed billing
        gres/""",
    "NodeAddr": """10.77.0.31 10.77.0.[31-32] 10.77.0.[31-34] 10.77.0.[31-35] 10.77.0.[34-31]
        10.77.[1-2].[1-2] 10.77.[1-4].1""",
    "BackupController": "ctl1 ctl2",
    "BackupAddr": "10.77.0.12",
    "Alternate": "batch gpu nosuch",
    "AllowGroups": "ALL root root,slurm nosuch",
    "BcastExclude": "none /lib /lib,/usr/lib lib /lib,usr",
    "ClusterName": "lab LAB lab-1 lab_1 lab.org 1",
    "Cores": "0 0-1 0,1 0-3 0-4 4 0-15 [0-1] 1-0 a 0-",
    "Count": "0 1 2 4 4G 4GB 4X two 1.5",
    "CPUSpecList": "0 0-1 0,8 0-15 3 16 1-0 a",
    "Exclusive": "NO NODE USER TOPO YES none",
    "Features": "ib ib,ssd ssd a&b ib;ssd gpu:a100",
    "File": """/dev/nvidia0 /dev/nvidia[0-1] /dev/nvidia[2-3] /dev/nvidia[0-3] /dev/nvidia[1-0] /dev/nvidia*
        /dev/nvidia4,/dev/nvidia5 nvidia0 /dev/nvidia{0,1}""",
    "AccountingStoragePass": "example /run/munge/munge.socket.2 socket=/run/munge/munge.socket.2",
    "AccountingStoragePort": "6819 6819 3306 7031 0 http",
    "PurgeJobAfter": "1 12months 30days 24hours 1year 1month 6m 0 never 1.5days",
    "StorageLoc": "slurm_acct_db slurm-acct /var/lib/slurm slurm.db",
    "Prolog": '/bin/true /bin/[t]rue /bin/ /bin/true,/bin/true "/bin/true\xa0-v" true',
    "Gres": """gpu gpu:2 gpu:a100:2 gpu:a100 gpu:2:a100 gpu:a100:1,gpu:t4:1 gpu:a100:2,gpu:1 GPU:2 gpu:0
        gpu:2x gpu=2 gpu: fpga:1 scratch:4G scratch:no_consume:4G gpu:2,shard:8 gpu:a100:2(S:0-1) gpu:-1""",
    "GresTypes": "gpu gpu,shard shard,gpu mps gpu,mps gpu,gpu GPU nic gpu,scratch fpga gpu,scratch,shard",
    "Licenses": "a a:1 a:1,b:2 a:x a=2 a:1;b:2 a:-1 a: a:1:2 a@srv:4 a*4 a:1k",
    "Links": "-1,0 0,-1 -1 0,0 -1,-1 a",
    "MCSParameters": "enforced ondemand,select enforced,select:alice enforced,noselect:alice|slurm",
    "MpiParams": "ports=12000-12999 ports=12000 ports=2-1 12000-12999",
    "Name": "gpu scratch GPU fpga shard",
    "OverSubscribe": "NO YES FORCE EXCLUSIVE FORCE:1 FORCE:0 YES:1 YES:4 NO:2 force:x TRUE USER",
    "Port": "7001 7001-7004 [7001-7004] 7001-7003 7001,7002 0 70000 http",
    "PropagateResourceLimits": "ALL NONE all MEMLOCK memlock MEMLOCK,STACK RLIMIT_CORE ALL,CORE FILES",
    "QOS": "normal ALL a,b",
    "RequeueExit": "1 1-9,18 a 9-1 300",
    "SlurmctldPort": "6817 6818 6820-6825 6825-6820 6817-6817 0 68170 6817,6818 http 6817- 06817",
    "SrunPortRange": "60001-63000 60001 63000-60001 60001:63000 1-70000 60001-60002 60001-60010",
    "State": """UP DOWN DRAIN INACTIVE UNKNOWN IDLE CLOUD FUTURE FAIL FAILING DRAINED RESUME up MIXED
        EXTERNAL ACTIVE""",
    "SuspendExcNodes": "n1 n[1-4]:2 n[1-2]:1,n3 n9 n[1-4]:x fast ALL",
    "SuspendExcParts": "batch batch,gpu nosuch",
    "SuspendTime": "0 600 -1 -2 INFINITE NONE UNLIMITED 10m 00:10:00 4294967296",
    "TRESBillingWeights": """CPU=1.0 CPU=1.0,Mem=0.25G cpu=2,mem=1T CPU CPU= CPU=x CPU=1X Mem=1GB GRES/gpu=2
        Memory=1 Node=1 CPU:1 FS/disk=1 License/matlab=1 CPU=1;Mem=2""",
    "Type": "a100 A100 t4",
    "SlurmdDebug": f"{LOG_LEVELS} 3 9 12 3x DEBUG warning trace debug1 debug6",
}
_ALIKE = {
    "AllowQos": "QOS",
    "DenyQos": "QOS",
    "Feature": "Features",
    "Files": "File",
    "Link": "Links",
    "MultipleFiles": "File",
    "PriorityWeightTRES": "TRESBillingWeights",
    "PropagateResourceLimitsExcept": "PropagateResourceLimits",
    "RequeueExitHold": "RequeueExit",
    "Shared": "OverSubscribe",
    "DbdPort": "AccountingStoragePort",
    **{f"Purge{what}After": "PurgeJobAfter" for what in ("Event", "Resv", "Step", "Suspend", "TXN", "Usage")},
    **{f"{when}{what}": "Prolog" for when in ("Task", "Srun") for what in ("Prolog", "Epilog")},
    **dict.fromkeys(("Epilog", "PrologSlurmctld", "EpilogSlurmctld", "ArchiveScript"), "Prolog"),
    **dict.fromkeys(("HealthCheckProgram", "Helper", "ResumeProgram", "MailProg"), "Prolog"),
    **dict.fromkeys(("SlurmctldDebug", "SlurmctldSyslogDebug", "SlurmdSyslogDebug"), "SlurmdDebug"),
}
_WORDS = {**vocabulary.ONE_OF, **vocabulary.STRICT_LISTS, **vocabulary.LAX_LISTS}


def is_plain(key: Key) -> bool:
    """Whether Slurm takes nearly any text for it, so that trying it teaches little."""
    known = (_BY_KEY, _ALIKE, _WORDS, vocabulary.PLUGINS)
    return (
        key.kind not in (Kind.TIME, Kind.HOSTLIST)
        and not key.bits
        and not any(key.name in each for each in known)
    )


def typo(random: Random, word: str) -> str:
    at = random.randrange(len(word) or 1)
    before, letter, after = word[:at], word[at : at + 1], word[at + 1 :]
    return (
        random.choice((before + after, before + letter * 2 + after, before + after[:1] + letter + after[1:]))
        or "x"
    )


class Draw(Random):
    """A source of chance, with the keys and words of a release's manual pages by file."""

    def __init__(self, seed: str, manual: Manual) -> None:
        super().__init__(seed)
        self.manual = manual


def sample(random: Draw, key: Key) -> str:
    # The judge's nodes are smaller than the files say.
    return "config_overrides," * (key.name == "SlurmdParameters") + _value(random, key)


def _value(random: Draw, key: Key) -> str:
    words = random.manual.get(key.file, {}).get(key.name, [])
    described = [word for word in words if word.rpartition("/")[2] not in HOST_WORDS]
    if described and random.random() < 0.5:
        chosen = random.choices(described, k=random.choice((1, 1, 2)))
        return ",".join(word + random.choice(("1", "30", "600")) * word.endswith("=") for word in chosen)
    if random.random() < 0.08:
        return random.choice(ACCIDENTS)
    if listed := _BY_KEY.get(_ALIKE.get(key.name, key.name)):
        return random.choice(listed.split(" ") if "\xa0" in listed else listed.split()).replace("\xa0", " ")
    if plugins := vocabulary.PLUGINS.get(key.name):
        prefixes = [f"{plugins.prefix}/"] * 4 + [""]
        names = _pick(random, plugins.names, 1 + (random.random() < (0.4 if plugins.several else 0.05)))
        return ",".join(_slip(random, random.choice(prefixes) + word.name) for word in names)
    if listed := _WORDS.get(key.name):
        arguments = {"#": ("=1", "=30", "=600", "=0", "=-1", "=1h", "=999999999", ""), "*": ("=cores", "=1")}
        words = _pick(random, listed, random.choice((1, 1, 2, 2, 3)))
        return ",".join(
            _slip(random, word.name) + random.choice(arguments.get(word.argument, [""])) for word in words
        )
    return random.choice(_BY_KIND.get(key.kind, _BY_KIND[Kind.TEXT]).split())


def _pick(random: Random, listed: str, how_many: int) -> list[vocabulary.Word]:
    words = [word for word in vocabulary.words(listed).values() if word.name not in HOST_WORDS]
    return random.choices(words or [vocabulary.words("nosuch")["nosuch"]], k=how_many)


def _slip(random: Random, word: str) -> str:
    return random.choices((word, word.upper(), word.lower(), typo(random, word)), (16, 1, 1, 2))[0]

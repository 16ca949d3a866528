"""Every key of every Slurm file. `keys` reads this table; nothing else should.

Columns: Slurm's spelling; what the value means (`keys.Kind`); the type that Slurm's parser reads it as; and
one mark for each of `releases.RELEASES`: `+` works, `d` is defunct, `F` is known but fatal, `.` is unknown.
"""

from __future__ import annotations

_SLURM = """
AccountingStorageBackupHost    text     string  ++++++++
AccountingStorageEnforce       list     string  ++++++++
AccountingStorageExternalHost  list     string  ++++++++
AccountingStorageHost          text     string  ++++++++
AccountingStorageLoc           text     string  FFFFFF..
AccountingStorageParameters    list     string  ++++++++
AccountingStoragePass          text     string  ++++++++
AccountingStoragePort          integer  uint16  ++++++++
AccountingStorageTRES          list     string  ++++++++
AccountingStorageType          text     string  ++++++++
AccountingStorageUser          text     string  ++++++dd
AccountingStoreFlags           list     string  ++++++++
AccountingStoreJobComment      boolean  boolean FFFFFFFF
AcctGatherEnergyType           sequence string  ++++++++
AcctGatherFilesystemType       text     string  ++++++++
AcctGatherInfinibandType       sequence string  ++++++++
AcctGatherInterconnectType     sequence string  ++++++++
AcctGatherNodeFreq             integer  uint16  ++++++++
AcctGatherProfileType          text     string  ++++++++
AllowSpecResourcesUsage        boolean  boolean ++++++++
AuthAltParameters              list     string  ++++++++
AuthAltTypes                   sequence string  ++++++++
AuthInfo                       list     string  ++++++++
AuthType                       text     string  ++++++++
BackupAddr                     text     string  ++++++++
BackupController               text     string  ++++++++
BatchStartTimeout              integer  uint16  ++++++++
BcastExclude                   list     string  ++++++++
BcastParameters                list     string  ++++++++
BurstBufferParameters          list     string  ++++++++
BurstBufferType                text     string  ++++++++
CertgenParameters              list     string  .....+++
CertgenType                    text     string  .....+++
CertmgrParameters              list     string  ....++++
CertmgrType                    text     string  ....++++
CliFilterParameters            list     string  ......++
CliFilterPlugins               sequence string  ++++++++
ClusterName                    text     string  ++++++++
CommunicationParameters        list     string  ++++++++
CompleteWait                   integer  uint16  ++++++++
ControlAddr                    text     string  ++++++++
ControlMachine                 text     string  ++++++++
CoreSpecPlugin                 text     string  +++ddddd
CpuFreqDef                     enum     string  ++++++++
CpuFreqGovernors               list     string  ++++++++
CredType                       text     string  ++++++++
CryptoType                     text     string  ++++++++
DataParserParameters           text     string  ....++++
DebugFlags                     list     string  ++++++++
DefCPUPerGPU                   integer  uint64  ++++++++
DefMemPerCPU                   integer  uint64  ++++++++
DefMemPerGPU                   integer  uint64  ++++++++
DefMemPerNode                  integer  uint64  ++++++++
DependencyParameters           list     string  ++++++++
DisableRootJobs                boolean  boolean ++++++++
DownNodes                      record   string  ++++++++
EioTimeout                     integer  uint16  ++++++++
EnforcePartLimits              enum     string  ++++++++
Epilog                         text     string  ++++++++
EpilogMsgTime                  integer  uint32  ++++++++
EpilogSlurmctld                text     string  ++++++++
EpilogTimeout                  integer  uint16  .....+++
ExtSensorsFreq                 integer  uint16  ++dddddd
ExtSensorsType                 text     string  ++dddddd
FairShareDampeningFactor       integer  uint16  ++++++++
FastSchedule                   integer  uint16  FFFFFFFF
FederationParameters           list     string  ++++++++
FirstJobId                     integer  uint32  ++++++++
FrontendName                   record   string  FFFFF...
GetEnvTimeout                  integer  uint16  +++++ddd
GpuFreqDef                     list     string  ++++++++
GresTypes                      sequence string  ++++++++
GroupUpdateForce               switch   uint16  ++++++++
GroupUpdateTime                integer  uint16  ++++++++
HashPlugin                     text     string  ...+++++
HealthCheckInterval            integer  uint16  ++++++++
HealthCheckNodeState           list     string  ++++++++
HealthCheckProgram             text     string  ++++++++
HealthCheckTimeout             integer  uint16  .......+
HttpParserType                 text     string  ......++
InactiveLimit                  integer  uint16  ++++++++
InteractiveStepOptions         text     string  ++++++++
JobAcctGatherFrequency         list     string  ++++++++
JobAcctGatherParams            list     string  ++++++++
JobAcctGatherType              text     string  ++++++++
JobCompHost                    text     string  ++++++++
JobCompLoc                     text     string  ++++++++
JobCompParams                  list     string  ++++++++
JobCompPass                    text     string  ++++++++
JobCompPassScript              text     string  ......++
JobCompPort                    integer  uint32  ++++++++
JobCompType                    text     string  ++++++++
JobCompUser                    text     string  ++++++++
JobContainerType               text     string  ++++++++
JobCredentialPrivateKey        text     string  ++dddddd
JobCredentialPublicCertificate text     string  ++dddddd
JobFileAppend                  switch   uint16  ++++++++
JobRequeue                     switch   uint16  ++++++++
JobSubmitPlugins               sequence string  ++++++++
KeepAliveTime                  integer  uint32  ++++++++
KillOnBadExit                  switch   uint16  ++++++++
KillWait                       integer  uint16  ++++++++
LaunchParameters               list     string  ++++++++
LaunchType                     text     string  ++++++++
LicenseParameters              list     string  .......+
Licenses                       list     string  ++++++++
LogTimeFormat                  list     string  ++++++++
MailDomain                     text     string  ++++++++
MailProg                       text     string  ++++++++
MaxArraySize                   integer  uint32  ++++++++
MaxBatchRequeue                integer  uint32  .+++++++
MaxDBDMsgs                     integer  uint32  ++++++++
MaxJobCount                    integer  uint32  ++++++++
MaxJobId                       integer  uint32  ++++++++
MaxMemPerCPU                   integer  uint64  ++++++++
MaxMemPerNode                  integer  uint64  ++++++++
MaxNodeCount                   integer  uint32  ++++++++
MaxStepCount                   integer  uint32  ++++++++
MaxTasksPerNode                integer  uint16  ++++++++
MCSParameters                  text     string  ++++++++
MCSPlugin                      text     string  ++++++++
MessageTimeout                 integer  uint16  ++++++++
MetricsAuthUsers               list     string  .......+
MetricsParameters              list     string  .......+
MetricsType                    text     string  ......++
MinJobAge                      integer  uint32  ++++++++
MpiDefault                     text     string  ++++++++
MpiParams                      list     string  ++++++++
NamespaceType                  text     string  ......++
NodeFeaturesPlugins            sequence string  ++++++++
NodeName                       record   string  ++++++++
NodeSet                        record   string  ++++++++
OverTimeLimit                  integer  uint16  ++++++++
PartitionName                  record   string  ++++++++
PluginDir                      text     string  ++++++++
PlugStackConfig                text     string  ++++++++
PowerAction                    record   string  .......+
PowerParameters                list     string  +++ddddd
PowerPlugin                    text     string  +++ddddd
PreemptExemptTime              time     string  ++++++++
PreemptMode                    list     string  ++++++++
PreemptParameters              list     string  .+++++++
PreemptType                    text     string  ++++++++
PrEpParameters                 list     string  ++++++++
PrEpPlugins                    sequence string  ++++++++
PriorityCalcPeriod             time     string  ++++++++
PriorityDecayHalfLife          time     string  ++++++++
PriorityFavorSmall             boolean  boolean ++++++++
PriorityFlags                  list     string  ++++++++
PriorityMaxAge                 time     string  ++++++++
PriorityParameters             list     string  ++++++++
PrioritySiteFactorParameters   list     string  ++++++++
PrioritySiteFactorPlugin       text     string  ++++++++
PriorityType                   text     string  ++++++++
PriorityUsageResetPeriod       enum     string  ++++++++
PriorityWeightAge              integer  uint32  ++++++++
PriorityWeightAssoc            integer  uint32  ++++++++
PriorityWeightFairshare        integer  uint32  ++++++++
PriorityWeightJobSize          integer  uint32  ++++++++
PriorityWeightPartition        integer  uint32  ++++++++
PriorityWeightQOS              integer  uint32  ++++++++
PriorityWeightTRES             list     string  ++++++++
PrivateData                    list     string  ++++++++
ProctrackType                  text     string  ++++++++
Prolog                         text     string  ++++++++
PrologEpilogTimeout            integer  uint16  ++++++++
PrologFlags                    list     string  ++++++++
PrologSlurmctld                text     string  ++++++++
PrologTimeout                  integer  uint16  .....+++
PropagatePrioProcess           integer  uint16  ++++++++
PropagateResourceLimits        list     string  ++++++++
PropagateResourceLimitsExcept  list     string  ++++++++
RebootProgram                  text     string  ++++++++
ReconfigFlags                  list     string  ++++++++
RequeueExit                    list     string  ++++++++
RequeueExitHold                list     string  ++++++++
ResumeFailProgram              text     string  ++++++++
ResumeProgram                  text     string  ++++++++
ResumeRate                     integer  uint16  ++++++++
ResumeTimeout                  integer  uint16  ++++++++
ResvEpilog                     text     string  ++++++++
ResvOverRun                    integer  uint16  ++++++++
ResvProlog                     text     string  ++++++++
ReturnToService                integer  uint16  ++++++++
RoutePlugin                    text     string  ++++++++
SallocDefaultCommand           text     string  FFFFFFFF
SbcastParameters               list     string  ++++++++
SchedulerAuth                  text     string  ddd.....
SchedulerParameters            list     string  ++++++++
SchedulerTimeSlice             integer  uint16  ++++++++
SchedulerType                  text     string  ++++++++
ScronParameters                list     string  ++++++++
SelectType                     text     string  ++++++++
SelectTypeParameters           list     string  ++++++++
SlurmctldAddr                  text     string  ++++++++
SlurmctldDebug                 enum     string  ++++++++
SlurmctldHost                  text     string  ++++++++
SlurmctldHttpAuthParameters    list     string  .......+
SlurmctldLogFile               text     string  ++++++++
SlurmctldParameters            list     string  ++++++++
SlurmctldPidFile               text     string  ++++++++
SlurmctldPlugstack             text     string  +.......
SlurmctldPort                  text     string  ++++++++
SlurmctldPrimaryOffProg        text     string  ++++++++
SlurmctldPrimaryOnProg         text     string  ++++++++
SlurmctldSyslogDebug           enum     string  ++++++++
SlurmctldTimeout               integer  uint16  ++++++++
SlurmdDebug                    enum     string  ++++++++
SlurmdHttpAuthParameters       list     string  .......+
SlurmdLogFile                  text     string  ++++++++
SlurmdParameters               list     string  ++++++++
SlurmdPidFile                  text     string  ++++++++
SlurmdPort                     integer  uint32  ++++++++
SlurmdSpoolDir                 text     string  ++++++++
SlurmdSyslogDebug              enum     string  ++++++++
SlurmdTimeout                  integer  uint16  ++++++++
SlurmdUser                     text     string  ++++++++
SlurmSchedLogFile              text     string  ++++++++
SlurmSchedLogLevel             integer  uint16  ++++++++
SlurmUser                      text     string  ++++++++
SrunEpilog                     text     string  ++++++++
SrunPortRange                  text     string  ++++++++
SrunProlog                     text     string  ++++++++
StateSaveLocation              text     string  ++++++++
SuspendExcNodes                sequence string  ++++++++
SuspendExcParts                list     string  ++++++++
SuspendExcStates               list     string  .+++++++
SuspendProgram                 text     string  ++++++++
SuspendRate                    integer  uint16  ++++++++
SuspendTime                    integer  string  ++++++++
SuspendTimeout                 integer  uint16  ++++++++
SwitchParameters               list     string  ++++++++
SwitchType                     text     string  ++++++++
TaskEpilog                     text     string  ++++++++
TaskPlugin                     sequence string  ++++++++
TaskPluginParam                list     string  ++++++++
TaskProlog                     text     string  ++++++++
TCPTimeout                     integer  uint16  ++++++++
TLSParameters                  list     string  ...+++++
TLSType                        text     string  ...+++++
TmpFS                          text     string  ++++++++
TopologyParam                  list     string  ++++++++
TopologyPlugin                 text     string  ++++++++
TrackWCKey                     boolean  boolean ++++++++
TreeWidth                      integer  uint16  ++++++++
UnkillableStepProgram          text     string  ++++++++
UnkillableStepTimeout          integer  uint16  ++++++++
UrlParserType                  text     string  ......++
UsePAM                         boolean  boolean ++++++++
VSizeFactor                    integer  uint16  ++++++++
WaitTime                       integer  uint16  ++++++++
X11Parameters                  list     string  ++++++++
"""

_SLURM_DOWNNODES = """
Reason                         text     string  ++++++++
State                          enum     string  ++++++++
"""

_SLURM_FRONTENDNAME = """
AllowGroups                    list     string  FFFFF...
AllowUsers                     list     string  FFFFF...
DenyGroups                     list     string  FFFFF...
DenyUsers                      list     string  FFFFF...
FrontendAddr                   hostlist string  FFFFF...
Port                           integer  uint16  FFFFF...
Reason                         text     string  FFFFF...
State                          enum     string  FFFFF...
"""

_SLURM_NODENAME = """
BcastAddr                      hostlist string  ++++++++
Boards                         integer  uint16  ++++++++
CoreSpecCount                  integer  uint16  ++++++++
CoresPerSocket                 integer  uint16  ++++++++
CpuBind                        enum     string  ++++++++
CPUs                           integer  uint16  ++++++++
CPUSpecList                    list     string  ++++++++
Feature                        list     string  ++++++++
Features                       list     string  ++++++++
Gres                           list     string  ++++++++
GresConf                       text     string  ......++
MemSpecLimit                   integer  uint64  ++++++++
NodeAddr                       hostlist string  ++++++++
NodeHostname                   hostlist string  ++++++++
Parameters                     list     string  ......++
Port                           text     string  ++++++++
Procs                          integer  uint16  ++++++++
RealMemory                     integer  uint64  ++++++++
Reason                         text     string  ++++++++
RestrictedCoresPerGPU          integer  uint16  ...+++++
Sockets                        integer  uint16  ++++++++
SocketsPerBoard                integer  uint16  ++++++++
State                          enum     string  ++++++++
SuspendTime                    integer  string  .......+
ThreadsPerCore                 integer  uint16  ++++++++
TmpDisk                        integer  uint32  ++++++++
Topology                       list     string  .....+++
TRESWeights                    list     string  ++++++++
Weight                         integer  uint32  ++++++++
"""

_SLURM_NODESET = """
Feature                        text     string  ++++++++
Nodes                          hostlist string  ++++++++
"""

_SLURM_PARTITIONNAME = """
AllocNodes                     hostlist string  ++++++++
AllowAccounts                  list     string  ++++++++
AllowGroups                    list     string  ++++++++
AllowQos                       list     string  ++++++++
Alternate                      text     string  ++++++++
CpuBind                        enum     string  ++++++++
Default                        boolean  boolean ++++++++
DefaultTime                    time     string  ++++++++
DefCPUPerGPU                   integer  uint64  ++++++++
DefMemPerCPU                   integer  uint64  ++++++++
DefMemPerGPU                   integer  uint64  ++++++++
DefMemPerNode                  integer  uint64  ++++++++
DenyAccounts                   list     string  ++++++++
DenyQos                        list     string  ++++++++
DisableRootJobs                boolean  boolean ++++++++
Exclusive                      enum     string  .......+
ExclusiveTopo                  boolean  boolean ...+++++
ExclusiveUser                  boolean  boolean ++++++++
GraceTime                      integer  uint32  ++++++++
Hidden                         boolean  boolean ++++++++
LLN                            boolean  boolean ++++++++
MaxCPUsPerNode                 integer  uint32  ++++++++
MaxCPUsPerSocket               integer  uint32  .+++++++
MaxMemPerCPU                   integer  uint64  ++++++++
MaxMemPerNode                  integer  uint64  ++++++++
MaxNodes                       integer  uint32  ++++++++
MaxTime                        time     string  ++++++++
MinNodes                       integer  uint32  ++++++++
Nodes                          hostlist string  ++++++++
OverSubscribe                  enum     string  ++++++++
OverTimeLimit                  integer  string  ++++++++
PowerDownOnIdle                boolean  boolean .+++++++
PreemptMode                    list     string  ++++++++
Priority                       integer  uint16  ++++++++
PriorityJobFactor              integer  uint16  ++++++++
PriorityTier                   integer  uint16  ++++++++
QOS                            text     string  ++++++++
ReqResv                        boolean  boolean ++++++++
ResumeTimeout                  integer  uint16  ++++++++
RootOnly                       boolean  boolean ++++++++
SelectTypeParameters           list     string  ++++++++
Shared                         enum     string  ++++++++
State                          enum     string  ++++++++
SuspendTime                    integer  string  ++++++++
SuspendTimeout                 integer  uint16  ++++++++
Topology                       text     string  .....+++
TRESBillingWeights             list     string  ++++++++
"""

_SLURM_POWERACTION = """
Location                       enum     string  .......+
Program                        text     string  .......+
"""

_SLURMDBD = """
AllowNoDefAcct                 boolean  boolean ++++++++
AllResourcesAbsolute           boolean  boolean .+++++++
ArchiveDir                     text     string  ++++++++
ArchiveEvents                  boolean  boolean ++++++++
ArchiveJobEnv                  boolean  boolean .......+
ArchiveJobs                    boolean  boolean ++++++++
ArchiveJobScript               boolean  boolean .......+
ArchiveResvs                   boolean  boolean ++++++++
ArchiveScript                  text     string  ++++++++
ArchiveSteps                   boolean  boolean ++++++++
ArchiveSuspend                 boolean  boolean ++++++++
ArchiveTXN                     boolean  boolean ++++++++
ArchiveUsage                   boolean  boolean ++++++++
AuthAltParameters              list     string  ++++++++
AuthAltTypes                   sequence string  ++++++++
AuthInfo                       list     string  ++++++++
AuthType                       text     string  ++++++++
CommitDelay                    integer  uint16  ++++++++
CommunicationParameters        list     string  ++++++++
DbdAddr                        text     string  ++++++++
DbdBackupHost                  text     string  ++++++++
DbdHost                        text     string  ++++++++
DbdPort                        integer  uint16  ++++++++
DebugFlags                     list     string  ++++++++
DebugLevel                     enum     string  ++++++++
DebugLevelSyslog               enum     string  ++++++++
DefaultQOS                     text     string  ++++++++
DisableArchiveCommands         boolean  boolean ......++
DisableCoordDBD                boolean  boolean ...+++++
DisableRollups                 boolean  boolean .......+
HashPlugin                     text     string  ...+++++
JobPurge                       integer  uint32  ++++++++
LogFile                        text     string  ++++++++
LogTimeFormat                  list     string  ++++++++
MaxPurgeLimit                  integer  uint32  ......++
MaxQueryTimeRange              time     string  ++++++++
MessageTimeout                 integer  uint16  ++++++++
Parameters                     list     string  ++++++++
PidFile                        text     string  ++++++++
PluginDir                      text     string  ++++++++
PrivateData                    list     string  ++++++++
PurgeEventAfter                text     string  ++++++++
PurgeEventMonths               integer  uint32  ++++++++
PurgeJobAfter                  text     string  ++++++++
PurgeJobEnvAfter               text     string  .......+
PurgeJobMonths                 integer  uint32  ++++++++
PurgeJobScriptAfter            text     string  .......+
PurgeResvAfter                 text     string  ++++++++
PurgeStepAfter                 text     string  ++++++++
PurgeStepMonths                integer  uint32  ++++++++
PurgeSuspendAfter              text     string  ++++++++
PurgeSuspendMonths             integer  uint32  ++++++++
PurgeTXNAfter                  text     string  ++++++++
PurgeTXNMonths                 integer  uint32  ++++++++
PurgeUsageAfter                text     string  ++++++++
PurgeUsageMonths               integer  uint32  ++++++++
SlurmUser                      text     string  ++++++++
StepPurge                      integer  uint32  ++++++++
StorageBackupHost              text     string  ++++++++
StorageHost                    text     string  ++++++++
StorageLoc                     text     string  ++++++++
StorageParameters              list     string  ++++++++
StoragePass                    text     string  ++++++++
StoragePassScript              text     string  ......++
StoragePort                    integer  uint16  ++++++++
StorageType                    text     string  ++++++++
StorageUser                    text     string  ++++++++
TCPTimeout                     integer  uint16  ++++++++
TLSParameters                  list     string  ...+++++
TLSType                        text     string  ...+++++
TrackSlurmctldDown             boolean  boolean ++++++++
TrackWCKey                     boolean  boolean ++++++++
"""

_CGROUP = """
AllowedDevicesFile             text     string  dddddddd
AllowedKmemSpace               float    float   ++......
AllowedRAMSpace                float    float   ++++++++
AllowedSwapSpace               float    float   ++++++++
CgroupAutomount                boolean  boolean ++dddddd
CgroupJobIdPaths               boolean  boolean .......+
CgroupMountpoint               text     string  ++++++++
CgroupPlugin                   text     string  ++++++++
CgroupReleaseAgentDir          text     string  FFFFFF..
CgroupSlice                    text     string  ......++
ConstrainCores                 boolean  boolean ++++++++
ConstrainDevices               boolean  boolean ++++++++
ConstrainKmemSpace             boolean  boolean ++......
ConstrainRAMSpace              boolean  boolean ++++++++
ConstrainSwapSpace             boolean  boolean ++++++++
EnableControllers              boolean  boolean .+++++++
EnableExtraControllers         list     string  .....+++
IgnoreSystemd                  boolean  boolean ++++++++
IgnoreSystemdOnFailure         boolean  boolean ++++++++
MaxKmemPercent                 float    float   ++......
MaxRAMPercent                  float    float   ++++++++
MaxSwapPercent                 float    float   ++++++++
MemoryLimitEnforcement         boolean  boolean ++++++++
MemoryLimitThreshold           float    float   ++++++++
MemorySwappiness               integer  uint64  ++++++++
MinKmemSpace                   integer  uint64  ++......
MinRAMSpace                    integer  uint64  ++++++++
RootOwnedCgroups               boolean  boolean .+......
SignalChildrenProcesses        boolean  boolean ..++++++
SystemdTimeout                 integer  uint64  ...+++++
"""

_GRES = """
AutoDetect                     enum     string  ++++++++
Name                           record   string  ++++++++
NodeName                       record   string  ++++++++
"""

_GRES_NAME = """
AutoDetect                     enum     string  ++++++++
Cores                          list     string  ++++++++
Count                          text     string  ++++++++
CPUs                           list     string  ++++++++
File                           hostlist string  ++++++++
Files                          hostlist string  ++++++++
Flags                          list     string  ++++++++
Link                           sequence string  ++++++++
Links                          sequence string  ++++++++
MultipleFiles                  hostlist string  ++++++++
Name                           text     string  ++++++++
Type                           text     string  ++++++++
"""

_TOPOLOGY = """
BlockLevels                    sequence string  ..+.....
BlockName                      record   string  ..++++++
BlockSizes                     sequence string  ...+++++
RingName                       record   string  .......+
SwitchName                     record   string  ++++++++
"""

_TOPOLOGY_BLOCKNAME = """
Nodes                          hostlist string  ..++++++
"""

_TOPOLOGY_RINGNAME = """
Nodes                          hostlist string  .......+
"""

_TOPOLOGY_SWITCHNAME = """
LinkSpeed                      integer  uint32  ++++++++
Nodes                          hostlist string  ++++++++
Switches                       hostlist string  ++++++++
"""

_JOB_CONTAINER = """
AutoBasePath                   boolean  boolean ++++++++
BasePath                       record   string  ++++++++
CloneNSEpilog                  text     string  ....++++
CloneNSEpilog_Wait             integer  uint32  ....++++
CloneNSScript                  text     string  ....++++
CloneNSScript_Wait             integer  uint32  ....++++
Dirs                           sequence string  .+++++++
EntireStepInNS                 boolean  boolean ....++++
NodeName                       record   string  ++++++++
Shared                         boolean  boolean .+++++++
"""

_JOB_CONTAINER_BASEPATH = """
AutoBasePath                   boolean  boolean ++++++++
BasePath                       text     string  ++++++++
CloneNSEpilog                  text     string  ....++++
CloneNSEpilog_Wait             integer  uint32  ....++++
CloneNSScript                  text     string  ....++++
CloneNSScript_Wait             integer  uint32  ....++++
Dirs                           sequence string  .+++++++
EntireStepInNS                 boolean  boolean ....++++
InitScript                     text     string  ++++++++
Shared                         boolean  boolean .+++++++
"""

_MPI = """
PMIxCliTmpDirBase              text     string  ++++++++
PMIxCollFence                  text     string  ++++++++
PMIxDebug                      switch   uint32  ++++++++
PMIxDirectConn                 boolean  boolean ++++++++
PMIxDirectConnEarly            boolean  boolean ++++++++
PMIxDirectConnUCX              boolean  boolean ++++++++
PMIxDirectSameArch             boolean  boolean ++++++++
PMIxEnv                        text     string  ++++++++
PMIxFenceBarrier               boolean  boolean ++++++++
PMIxNetDevicesUCX              text     string  ++++++++
PMIxShareServerTopology        boolean  boolean ......++
PMIxTimeout                    integer  uint32  ++++++++
PMIxTlsUCX                     text     string  ++++++++
"""

SECTIONS = {
    ("slurm.conf", "global"): _SLURM,
    ("slurm.conf", "DownNodes"): _SLURM_DOWNNODES,
    ("slurm.conf", "FrontendName"): _SLURM_FRONTENDNAME,
    ("slurm.conf", "NodeName"): _SLURM_NODENAME,
    ("slurm.conf", "NodeSet"): _SLURM_NODESET,
    ("slurm.conf", "PartitionName"): _SLURM_PARTITIONNAME,
    ("slurm.conf", "PowerAction"): _SLURM_POWERACTION,
    ("slurmdbd.conf", "global"): _SLURMDBD,
    ("cgroup.conf", "global"): _CGROUP,
    ("gres.conf", "global"): _GRES,
    ("gres.conf", "Name"): _GRES_NAME,
    ("gres.conf", "NodeName"): _GRES_NAME,
    ("topology.conf", "global"): _TOPOLOGY,
    ("topology.conf", "BlockName"): _TOPOLOGY_BLOCKNAME,
    ("topology.conf", "RingName"): _TOPOLOGY_RINGNAME,
    ("topology.conf", "SwitchName"): _TOPOLOGY_SWITCHNAME,
    ("job_container.conf", "global"): _JOB_CONTAINER,
    ("job_container.conf", "BasePath"): _JOB_CONTAINER_BASEPATH,
    ("job_container.conf", "NodeName"): _JOB_CONTAINER_BASEPATH,
    ("mpi.conf", "global"): _MPI,
}

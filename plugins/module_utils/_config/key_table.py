"""Every key of every Slurm file. `keys` reads this table; nothing else should.

Columns: Slurm's spelling; what the value means (`keys.Kind`); the type that Slurm's parser reads it as; and
the releases in which the key became `new`, `defunct`, `fatal` or `gone` (`keys.Standing`). A key without any
works in all. `slurmwright keys` compares the table with Slurm's manual.
"""

from __future__ import annotations

_SLURM = """
AccountingStorageBackupHost    text     string
AccountingStorageEnforce       list     string
AccountingStorageExternalHost  list     string
AccountingStorageHost          text     string
AccountingStorageLoc           text     string  fatal:22.05 gone:25.11
AccountingStorageParameters    list     string
AccountingStoragePass          text     string
AccountingStoragePort          integer  uint16
AccountingStorageTRES          list     string
AccountingStorageType          text     string
AccountingStorageUser          text     string  defunct:25.11
AccountingStoreFlags           list     string
AccountingStoreJobComment      boolean  boolean fatal:22.05
AcctGatherEnergyType           sequence string
AcctGatherFilesystemType       text     string
AcctGatherInfinibandType       sequence string
AcctGatherInterconnectType     sequence string
AcctGatherNodeFreq             integer  uint16
AcctGatherProfileType          text     string
AllowSpecResourcesUsage        boolean  boolean
AuthAltParameters              list     string
AuthAltTypes                   sequence string
AuthInfo                       list     string
AuthType                       text     string
BackupAddr                     text     string
BackupController               text     string
BatchStartTimeout              integer  uint16
BcastExclude                   list     string
BcastParameters                list     string
BurstBufferParameters          list     string
BurstBufferType                text     string
CertgenParameters              list     string  new:25.05
CertgenType                    text     string  new:25.05
CertmgrParameters              list     string  new:24.11
CertmgrType                    text     string  new:24.11
CliFilterParameters            list     string  new:25.11
CliFilterPlugins               sequence string
ClusterName                    text     string
CommunicationParameters        list     string
CompleteWait                   integer  uint16
ControlAddr                    text     string
ControlMachine                 text     string
CoreSpecPlugin                 text     string  defunct:24.05
CpuFreqDef                     enum     string
CpuFreqGovernors               list     string
CredType                       text     string
CryptoType                     text     string
DataParserParameters           text     string  new:24.11
DebugFlags                     list     string
DefCPUPerGPU                   integer  uint64
DefMemPerCPU                   integer  uint64
DefMemPerGPU                   integer  uint64
DefMemPerNode                  integer  uint64
DefRuntimePlugin               text     string  new:26.11
DependencyParameters           list     string
DisableRootJobs                boolean  boolean
DownNodes                      record   string
EioTimeout                     integer  uint16
EnforcePartLimits              enum     string
Epilog                         text     string
EpilogMsgTime                  integer  uint32
EpilogSlurmctld                text     string
EpilogTimeout                  integer  uint16  new:25.05
ExtSensorsFreq                 integer  uint16  defunct:23.11
ExtSensorsType                 text     string  defunct:23.11
FairShareDampeningFactor       integer  uint16
FastSchedule                   integer  uint16  fatal:22.05
FederationParameters           list     string
FirstJobId                     integer  uint32
FrontendName                   record   string  fatal:22.05 gone:25.05
GetEnvTimeout                  integer  uint16  defunct:25.05
GpuFreqDef                     list     string
GresTypes                      sequence string
GroupUpdateForce               switch   uint16
GroupUpdateTime                integer  uint16
HashPlugin                     text     string  new:24.05
HealthCheckInterval            integer  uint16
HealthCheckNodeState           list     string
HealthCheckProgram             text     string
HealthCheckTimeout             integer  uint16  new:26.05
HttpParserType                 text     string  new:25.11
InactiveLimit                  integer  uint16
InteractiveStepOptions         text     string
JobAcctGatherFrequency         list     string
JobAcctGatherParams            list     string
JobAcctGatherType              text     string
JobCompHost                    text     string
JobCompLoc                     text     string
JobCompParams                  list     string
JobCompPass                    text     string
JobCompPassScript              text     string  new:25.11
JobCompPort                    integer  uint32
JobCompType                    text     string
JobCompUser                    text     string
JobContainerType               text     string
JobCredentialPrivateKey        text     string  defunct:23.11
JobCredentialPublicCertificate text     string  defunct:23.11
JobFileAppend                  switch   uint16
JobRequeue                     switch   uint16
JobSubmitPlugins               sequence string
KeepAliveTime                  integer  uint32
KillOnBadExit                  switch   uint16
KillWait                       integer  uint16
LaunchParameters               list     string
LaunchType                     text     string
LicenseParameters              list     string  new:26.05
Licenses                       list     string
LogTimeFormat                  list     string
MailDomain                     text     string
MailProg                       text     string
MaxArraySize                   integer  uint32
MaxBatchRequeue                integer  uint32  new:23.02
MaxDBDMsgs                     integer  uint32
MaxJobCount                    integer  uint32
MaxJobId                       integer  uint32
MaxMemPerCPU                   integer  uint64
MaxMemPerNode                  integer  uint64
MaxNodeCount                   integer  uint32
MaxStepCount                   integer  uint32
MaxTasksPerNode                integer  uint16
MCSParameters                  text     string
MCSPlugin                      text     string
MessageTimeout                 integer  uint16
MetricsAuthUsers               list     string  new:26.05
MetricsParameters              list     string  new:26.05
MetricsType                    text     string  new:25.11
MinJobAge                      integer  uint32
MpiDefault                     text     string
MpiParams                      list     string
NamespaceType                  text     string  new:25.11
NodeFeaturesPlugins            sequence string
NodeName                       record   string
NodeSet                        record   string
OverTimeLimit                  integer  uint16
PartitionName                  record   string
PluginDir                      text     string
PlugStackConfig                text     string
PowerAction                    record   string  new:26.05
PowerParameters                list     string  defunct:24.05
PowerPlugin                    text     string  defunct:24.05
PreemptExemptTime              time     string
PreemptMode                    list     string
PreemptParameters              list     string  new:23.02
PreemptType                    text     string
PrEpParameters                 list     string
PrEpPlugins                    sequence string
PriorityCalcPeriod             time     string
PriorityDecayHalfLife          time     string
PriorityFavorSmall             boolean  boolean
PriorityFlags                  list     string
PriorityMaxAge                 time     string
PriorityParameters             list     string
PrioritySiteFactorParameters   list     string
PrioritySiteFactorPlugin       text     string
PriorityType                   text     string
PriorityUsageResetPeriod       enum     string
PriorityWeightAge              integer  uint32
PriorityWeightAssoc            integer  uint32
PriorityWeightFairshare        integer  uint32
PriorityWeightJobSize          integer  uint32
PriorityWeightPartition        integer  uint32
PriorityWeightQOS              integer  uint32
PriorityWeightTRES             list     string
PrivateData                    list     string
ProctrackType                  text     string
Prolog                         text     string
PrologEpilogTimeout            integer  uint16
PrologFlags                    list     string
PrologSlurmctld                text     string
PrologTimeout                  integer  uint16  new:25.05
PropagatePrioProcess           integer  uint16
PropagateResourceLimits        list     string
PropagateResourceLimitsExcept  list     string
RebootProgram                  text     string
ReconfigFlags                  list     string
RequeueExit                    list     string
RequeueExitHold                list     string
ResumeFailProgram              text     string
ResumeProgram                  text     string
ResumeRate                     integer  uint16
ResumeTimeout                  integer  uint16
ResvEpilog                     text     string
ResvOverRun                    integer  uint16
ResvProlog                     text     string
ReturnToService                integer  uint16
RoutePlugin                    text     string
SallocDefaultCommand           text     string  fatal:22.05
SbcastParameters               list     string
SchedulerAuth                  text     string  defunct:22.05 gone:24.05
SchedulerParameters            list     string
SchedulerTimeSlice             integer  uint16
SchedulerType                  text     string
ScronParameters                list     string
SelectType                     text     string
SelectTypeParameters           list     string
SerializerParameters           list     string  new:26.11
SerializerPlugins              sequence string  new:26.11
SlurmctldAddr                  text     string
SlurmctldDebug                 enum     string
SlurmctldHost                  text     string
SlurmctldHttpAuthParameters    list     string  new:26.05
SlurmctldLogFile               text     string
SlurmctldParameters            list     string
SlurmctldPidFile               text     string
SlurmctldPlugstack             text     string  gone:23.02
SlurmctldPort                  text     string
SlurmctldPrimaryOffProg        text     string
SlurmctldPrimaryOnProg         text     string
SlurmctldSyslogDebug           enum     string
SlurmctldTimeout               integer  uint16
SlurmdDebug                    enum     string
SlurmdHttpAuthParameters       list     string  new:26.05
SlurmdLogFile                  text     string
SlurmdParameters               list     string
SlurmdPidFile                  text     string
SlurmdPort                     integer  uint32
SlurmdSpoolDir                 text     string
SlurmdSyslogDebug              enum     string
SlurmdTimeout                  integer  uint16
SlurmdUser                     text     string
SlurmrestdHttpAuthParameters   list     string  new:26.11
SlurmrestdParameters           list     string  new:26.11
SlurmSchedLogFile              text     string
SlurmSchedLogLevel             integer  uint16
SlurmstepdParameters           list     string  new:26.11
SlurmUser                      text     string
SrunEpilog                     text     string
SrunPortRange                  text     string
SrunProlog                     text     string
StateSaveLocation              text     string
SuspendExcNodes                sequence string
SuspendExcParts                list     string
SuspendExcStates               list     string  new:23.02
SuspendProgram                 text     string
SuspendRate                    integer  uint16
SuspendTime                    integer  string
SuspendTimeout                 integer  uint16
SwitchParameters               list     string
SwitchType                     text     string
TaskEpilog                     text     string
TaskPlugin                     sequence string
TaskPluginParam                list     string
TaskProlog                     text     string
TCPTimeout                     integer  uint16
TLSParameters                  list     string  new:24.05
TLSType                        text     string  new:24.05
TmpFS                          text     string
TopologyParam                  list     string
TopologyPlugin                 text     string
TrackWCKey                     boolean  boolean
TreeWidth                      integer  uint16
UnkillableStepProgram          text     string
UnkillableStepTimeout          integer  uint16
UrlParserType                  text     string  new:25.11
UsePAM                         boolean  boolean
VSizeFactor                    integer  uint16
WaitTime                       integer  uint16
X11Parameters                  list     string
"""

_SLURM_DOWNNODES = """
Reason                         text     string
State                          enum     string
"""

_SLURM_FRONTENDNAME = """
AllowGroups                    list     string  fatal:22.05 gone:25.05
AllowUsers                     list     string  fatal:22.05 gone:25.05
DenyGroups                     list     string  fatal:22.05 gone:25.05
DenyUsers                      list     string  fatal:22.05 gone:25.05
FrontendAddr                   hostlist string  fatal:22.05 gone:25.05
Port                           integer  uint16  fatal:22.05 gone:25.05
Reason                         text     string  fatal:22.05 gone:25.05
State                          enum     string  fatal:22.05 gone:25.05
"""

_SLURM_NODENAME = """
BcastAddr                      hostlist string
Boards                         integer  uint16
CoreSpecCount                  integer  uint16
CoresPerSocket                 integer  uint16
CpuBind                        enum     string
CPUs                           integer  uint16
CPUSpecList                    list     string
Feature                        list     string
Features                       list     string
Gres                           list     string
GresConf                       text     string  new:25.11
MemSpecLimit                   integer  uint64
NodeAddr                       hostlist string
NodeHostname                   hostlist string
Parameters                     list     string  new:25.11
Port                           text     string
Procs                          integer  uint16
RealMemory                     integer  uint64
Reason                         text     string
RestrictedCoresPerGPU          integer  uint16  new:24.05
Sockets                        integer  uint16
SocketsPerBoard                integer  uint16
State                          enum     string
SuspendTime                    integer  string  new:26.05
ThreadsPerCore                 integer  uint16
TmpDisk                        integer  uint32
Topology                       list     string  new:25.05
TRESWeights                    list     string
Weight                         integer  uint32
"""

_SLURM_NODESET = """
Feature                        text     string
Nodes                          hostlist string
"""

_SLURM_PARTITIONNAME = """
AllocNodes                     hostlist string
AllowAccounts                  list     string
AllowGroups                    list     string
AllowQos                       list     string
Alternate                      text     string
CpuBind                        enum     string
Default                        boolean  boolean
DefaultTime                    time     string
DefCPUPerGPU                   integer  uint64
DefMemPerCPU                   integer  uint64
DefMemPerGPU                   integer  uint64
DefMemPerNode                  integer  uint64
DenyAccounts                   list     string
DenyQos                        list     string
DisableRootJobs                boolean  boolean
Exclusive                      enum     string  new:26.05
ExclusiveTopo                  boolean  boolean new:24.05
ExclusiveUser                  boolean  boolean
GraceTime                      integer  uint32
Hidden                         boolean  boolean
LLN                            boolean  boolean
MaxCPUsPerNode                 integer  uint32
MaxCPUsPerSocket               integer  uint32  new:23.02
MaxMemPerCPU                   integer  uint64
MaxMemPerNode                  integer  uint64
MaxNodes                       integer  uint32
MaxTime                        time     string
MinNodes                       integer  uint32
Nodes                          hostlist string
OverSubscribe                  enum     string
OverTimeLimit                  integer  string
PowerDownOnIdle                boolean  boolean new:23.02
PreemptMode                    list     string
Priority                       integer  uint16
PriorityJobFactor              integer  uint16
PriorityTier                   integer  uint16
QOS                            text     string
ReqResv                        boolean  boolean
ResumeTimeout                  integer  uint16
RootOnly                       boolean  boolean
SelectTypeParameters           list     string
Shared                         enum     string
State                          enum     string
SuspendTime                    integer  string
SuspendTimeout                 integer  uint16
Topology                       text     string  new:25.05
TRESBillingWeights             list     string
"""

_SLURM_POWERACTION = """
Location                       enum     string  new:26.05
Program                        text     string  new:26.05
"""

_SLURMDBD = """
AllowNoDefAcct                 boolean  boolean
AllResourcesAbsolute           boolean  boolean new:23.02
ArchiveDir                     text     string
ArchiveEvents                  boolean  boolean
ArchiveJobEnv                  boolean  boolean new:26.05
ArchiveJobs                    boolean  boolean
ArchiveJobScript               boolean  boolean new:26.05
ArchiveResvs                   boolean  boolean
ArchiveScript                  text     string
ArchiveSteps                   boolean  boolean
ArchiveSuspend                 boolean  boolean
ArchiveTXN                     boolean  boolean
ArchiveUsage                   boolean  boolean
AuthAltParameters              list     string
AuthAltTypes                   sequence string
AuthInfo                       list     string
AuthType                       text     string
CommitDelay                    integer  uint16
CommunicationParameters        list     string
DbdAddr                        text     string
DbdBackupHost                  text     string
DbdHost                        text     string
DbdPort                        integer  uint16
DebugFlags                     list     string
DebugLevel                     enum     string
DebugLevelSyslog               enum     string
DefaultQOS                     text     string
DisableArchiveCommands         boolean  boolean new:25.11
DisableCoordDBD                boolean  boolean new:24.05
DisableRollups                 boolean  boolean new:26.05
HashPlugin                     text     string  new:24.05
JobPurge                       integer  uint32
LogFile                        text     string
LogTimeFormat                  list     string
MaxPurgeLimit                  integer  uint32  new:25.11
MaxQueryTimeRange              time     string
MessageTimeout                 integer  uint16
Parameters                     list     string
PidFile                        text     string
PluginDir                      text     string
PrivateData                    list     string
PurgeEventAfter                text     string
PurgeEventMonths               integer  uint32
PurgeJobAfter                  text     string
PurgeJobEnvAfter               text     string  new:26.05
PurgeJobMonths                 integer  uint32
PurgeJobScriptAfter            text     string  new:26.05
PurgeResvAfter                 text     string
PurgeStepAfter                 text     string
PurgeStepMonths                integer  uint32
PurgeSuspendAfter              text     string
PurgeSuspendMonths             integer  uint32
PurgeTXNAfter                  text     string
PurgeTXNMonths                 integer  uint32
PurgeUsageAfter                text     string
PurgeUsageMonths               integer  uint32
SerializerParameters           list     string  new:26.11
SerializerPlugins              sequence string  new:26.11
SlurmUser                      text     string
StepPurge                      integer  uint32
StorageBackupHost              text     string
StorageHost                    text     string
StorageLoc                     text     string
StorageParameters              list     string
StoragePass                    text     string
StoragePassScript              text     string  new:25.11
StoragePort                    integer  uint16
StorageType                    text     string
StorageUser                    text     string
TCPTimeout                     integer  uint16
TLSParameters                  list     string  new:24.05
TLSType                        text     string  new:24.05
TrackSlurmctldDown             boolean  boolean
TrackWCKey                     boolean  boolean
"""

_CGROUP = """
AllowedDevicesFile             text     string  defunct:22.05
AllowedKmemSpace               float    float   gone:23.11
AllowedRAMSpace                float    float
AllowedSwapSpace               float    float
CgroupAutomount                boolean  boolean defunct:23.11
CgroupJobIdPaths               boolean  boolean new:26.05
CgroupMountpoint               text     string
CgroupPlugin                   text     string
CgroupReleaseAgentDir          text     string  fatal:22.05 gone:25.11
CgroupSlice                    text     string  new:25.11
ConstrainCores                 boolean  boolean
ConstrainDevices               boolean  boolean
ConstrainKmemSpace             boolean  boolean gone:23.11
ConstrainRAMSpace              boolean  boolean
ConstrainSwapSpace             boolean  boolean
EnableControllers              boolean  boolean new:23.02
EnableExtraControllers         list     string  new:25.05
IgnoreSystemd                  boolean  boolean
IgnoreSystemdOnFailure         boolean  boolean
MaxKmemPercent                 float    float   gone:23.11
MaxRAMPercent                  float    float
MaxSwapPercent                 float    float
MemoryLimitEnforcement         boolean  boolean
MemoryLimitThreshold           float    float
MemorySwappiness               integer  uint64
MinKmemSpace                   integer  uint64  gone:23.11
MinRAMSpace                    integer  uint64
RootOwnedCgroups               boolean  boolean new:23.02 gone:23.11
SignalChildrenProcesses        boolean  boolean new:23.11
SystemdTimeout                 integer  uint64  new:24.05
"""

_GRES = """
AutoDetect                     enum     string
Name                           record   string
NodeName                       record   string
"""

_GRES_NAME = """
AutoDetect                     enum     string
Cores                          list     string
Count                          text     string
CPUs                           list     string
File                           hostlist string
Files                          hostlist string
Flags                          list     string
Link                           sequence string
Links                          sequence string
MultipleFiles                  hostlist string
Name                           text     string
Type                           text     string
"""

_TOPOLOGY = """
BlockLevels                    sequence string  new:23.11 gone:24.05
BlockName                      record   string  new:23.11
BlockSizes                     sequence string  new:24.05
RingName                       record   string  new:26.05
SwitchName                     record   string
"""

_TOPOLOGY_BLOCKNAME = """
Nodes                          hostlist string  new:23.11
"""

_TOPOLOGY_RINGNAME = """
Nodes                          hostlist string  new:26.05
"""

_TOPOLOGY_SWITCHNAME = """
LinkSpeed                      integer  uint32
Nodes                          hostlist string
Switches                       hostlist string
"""

_CONTAINER_OPTIONS = """
AutoBasePath                   boolean  boolean
CloneNSEpilog                  text     string  new:24.11
CloneNSEpilog_Wait             integer  uint32  new:24.11
CloneNSScript                  text     string  new:24.11
CloneNSScript_Wait             integer  uint32  new:24.11
Dirs                           sequence string  new:23.02
EntireStepInNS                 boolean  boolean new:24.11
Shared                         boolean  boolean new:23.02"""

_JOB_CONTAINER = f"""{_CONTAINER_OPTIONS}
BasePath                       record   string
NodeName                       record   string
"""

_JOB_CONTAINER_BASEPATH = f"""{_CONTAINER_OPTIONS}
BasePath                       text     string
InitScript                     text     string
"""

_MPI = """
PMIxCliTmpDirBase              text     string
PMIxCollFence                  text     string
PMIxDebug                      switch   uint32
PMIxDirectConn                 boolean  boolean
PMIxDirectConnEarly            boolean  boolean
PMIxDirectConnUCX              boolean  boolean
PMIxDirectSameArch             boolean  boolean
PMIxEnv                        text     string
PMIxFenceBarrier               boolean  boolean
PMIxNetDevicesUCX              text     string
PMIxShareServerTopology        boolean  boolean new:25.11
PMIxTimeout                    integer  uint32
PMIxTlsUCX                     text     string
"""

_ACCT_GATHER = """
EnergyIPMIAssumeBmcOwner       boolean  boolean
EnergyIPMIAuthenticationType   integer  uint32
EnergyIPMIBridgeSensors        boolean  boolean
EnergyIPMICalcAdjustment       boolean  boolean
EnergyIPMICipherSuiteId        integer  uint32
EnergyIPMIDisableAutoProbe     integer  uint32
EnergyIPMIDiscreteReading      boolean  boolean
EnergyIPMIDriverAddress        integer  uint32
EnergyIPMIDriverDevice         text     string
EnergyIPMIDriverType           integer  uint32
EnergyIPMIEntitySensorNames    boolean  boolean
EnergyIPMIFrequency            integer  uint32
EnergyIPMIIgnoreNonInterpretableSensors boolean  boolean
EnergyIPMIIgnoreScanningDisabled boolean  boolean
EnergyIPMIInterpretOemData     boolean  boolean
EnergyIPMIk_g                  text     string
EnergyIPMIk_g_len              integer  uint32
EnergyIPMIPassword             text     string
EnergyIPMIPowerSensors         text     string
EnergyIPMIPrivilegeLevel       integer  uint32
EnergyIPMIProtocolVersion      integer  uint32
EnergyIPMIRegisterSpacing      integer  uint32
EnergyIPMIRereadSdrCache       boolean  boolean
EnergyIPMIRetransmissionTimeout integer  uint32
EnergyIPMISessionTimeout       integer  uint32
EnergyIPMISharedSensors        boolean  boolean
EnergyIPMITimeout              integer  uint32
EnergyIPMIUsername             text     string
EnergyIPMIVariable             text     string
EnergyIPMIWorkaroundFlags      integer  uint32
EnergyXCCFake                  boolean  boolean
InfinibandOFEDPort             integer  uint32
InterconnectOFEDPort           integer  uint32
ProfileHDF5Default             list     string
ProfileHDF5Dir                 text     string
ProfileInfluxDBDatabase        text     string
ProfileInfluxDBDefault         list     string
ProfileInfluxDBExtraTags       list     string  new:26.05
ProfileInfluxDBFlags           list     string  new:26.05
ProfileInfluxDBFrequency       integer  uint32  new:25.11
ProfileInfluxDBHost            text     string
ProfileInfluxDBPass            text     string
ProfileInfluxDBRTPolicy        text     string
ProfileInfluxDBTimeout         integer  uint32  new:23.02
ProfileInfluxDBUser            text     string
SysfsInterfaces                list     string
"""

_BURST_BUFFER = """
AllowUsers                     list     string
CreateBuffer                   text     string
DefaultPool                    text     string
DenyUsers                      list     string
DestroyBuffer                  text     string
Directive                      text     string
Flags                          list     string
GetSysState                    text     string
GetSysStatus                   text     string
Granularity                    text     string
OtherTimeout                   integer  uint32
PollInterval                   integer  uint32  new:24.05
Pools                          list     string
StageInTimeout                 integer  uint32
StageOutTimeout                integer  uint32
StartStageIn                   text     string
StartStageOut                  text     string
StopStageIn                    text     string
StopStageOut                   text     string
ValidateTimeout                integer  uint32
"""

_HELPERS = """
AllowUserBoot                  list     string
BootTime                       integer  uint32
ExecTime                       integer  uint32
Feature                        record   string
MutuallyExclusive              list     string
NodeName                       record   string  new:23.02
NodeRebootWeight               integer  uint32  gone:23.02
"""

_HELPERS_FEATURE = """
Feature                        list     string  new:23.02
Flags                          list     string  new:24.05
Helper                         text     string
"""

_OCI = """
ContainerPath                  text     string
CreateEnvFile                  enum     string
DebugFlags                     list     string  new:23.02
DisableCleanup                 boolean  boolean new:23.02
DisableHooks                   list     string  new:23.02
EnvExclude                     text     string  new:23.02
FileDebug                      enum     string  new:23.02
IgnoreFileConfigJson           boolean  boolean new:23.02
MountSpoolDir                  text     string  new:23.02
RunTimeCreate                  text     string
RunTimeDelete                  text     string
RunTimeEnvExclude              text     string  new:23.02
RunTimeKill                    text     string
RunTimeQuery                   text     string
RunTimeRun                     text     string
RunTimeStart                   text     string
SrunArgs                       text     string  new:23.02
SrunPath                       text     string  new:23.02
StdIODebug                     enum     string  new:23.02
SyslogDebug                    enum     string  new:23.02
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

PLUGIN_SECTIONS = {
    ("acct_gather.conf", "global"): _ACCT_GATHER,
    ("burst_buffer.conf", "global"): _BURST_BUFFER,
    ("helpers.conf", "global"): _HELPERS,
    ("helpers.conf", "Feature"): _HELPERS_FEATURE,
    ("helpers.conf", "NodeName"): _HELPERS_FEATURE,
    ("oci.conf", "global"): _OCI,
}
"""The files of optional plugins, which are checked but never written from an inventory."""

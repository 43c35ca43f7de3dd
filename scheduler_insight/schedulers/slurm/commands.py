"""The commands that a poll runs. An ordinary account may run them all, and none changes anything."""

from scheduler_insight.sources.base import ErrorKind, Source, SourceError

# Not a bare |, which constraints such as `intel|amd` hold. Fields that a user types freely come last.
DELIMITER = "|~|"
QUEUE_FIELDS = (
    *("JobID", "ArrayJobID", "ArrayTaskID", "UserName", "Account", "Partition", "QOS", "State", "Reason"),
    *("PriorityLong", "Nice", "SubmitTime", "EligibleTime", "StartTime", "EndTime", "LastSchedEval", "Deadline"),
    *("TimeLimit", "NumNodes", "NumCPUs", "NumTasks", "MinCPUs", "MinMemory", "tres-alloc", "tres-per-node"),
    *("tres-per-job", "tres-per-task", "mem-per-tres", "OverSubscribe", "Feature", "Licenses", "Reservation"),
    *("Dependency", "ReqNodes", "NodeList", "SchedNodes", "RestartCnt", "exit_code", "Name"),
)
ACCOUNTING_FIELDS = (
    "JobID,JobIDRaw,User,Account,Partition,QOS,State,ExitCode,DerivedExitCode,Reason,Submit,Eligible,Start,End,"
    "ElapsedRaw,TimelimitRaw,ReqTRES,AllocTRES,NodeList,MaxRSS,TotalCPU,Flags,WorkDir,JobName"
)
_LIMITS = "GrpTRES,GrpTRESMins,GrpTRESRunMins,GrpJobs,GrpSubmit,GrpWall,MaxTRES,MaxTRESPerNode,MaxTRESMins,MaxWall"
_EVERY_JOB = "squeue --all --states=all --noheader"

QUEUE = f"{_EVERY_JOB} --noconvert --Format=" + ",".join(f"{field}:{DELIMITER}" for field in QUEUE_FIELDS)
NODES = "scontrol --all --details --oneliner show node"
PARTITIONS = "scontrol --all --oneliner show partition"
RESERVATIONS = "scontrol --oneliner show reservation"
LICENCES = "scontrol --oneliner show licenses"
LIMITS = "scontrol --oneliner show assoc_mgr flags=assoc,qos"
PRIORITIES = "sprio --noheader --format=%i|%r|%Y|%A|%B|%F|%J|%P|%Q|%N|%T"
FAIR_SHARES = (
    "sshare --all --parsable2 "
    "--format=Account,User,Partition,RawShares,NormShares,RawUsage,NormUsage,EffectvUsage,FairShare,LevelFS"
)
ACCOUNTING = f"sacct --allusers --duplicates --noconvert --parsable2 --delimiter={DELIMITER}"
CONFIGURATION = "scontrol show config"
QOS = (
    f"sacctmgr --parsable2 show qos format=Name,Priority,Flags,Preempt,PreemptMode,UsageFactor,{_LIMITS},"
    "MaxTRESPU,MaxJobsPU,MaxSubmitPU,MaxTRESPA,MaxJobsPA,MaxSubmitPA,MinTRES"
)
ASSOCIATIONS = (
    "sacctmgr --parsable2 show assoc "
    f"format=ID,Cluster,Account,User,Partition,ParentName,Share,QOS,DefaultQOS,{_LIMITS},MaxJobs,MaxSubmit"
)
# It holds no text that a user types freely, and so shows which rows of QUEUE are real.
ROSTER = f"{_EVERY_JOB} --format=%A|%u|%x"
# Only this tells on how many nodes a job may be spread. It is five times the size of QUEUE.
DETAILS = "scontrol --all --details --oneliner show job"


def accounting(start: str, end: str = "now") -> str:
    return f"{ACCOUNTING} --starttime={start} --endtime={end} --format={ACCOUNTING_FIELDS}"


def printed(source: Source, line: str) -> str:
    """Raises `SourceError` unless the command succeeds."""
    command = line.split()
    output = source.run(*command)
    if not output.exit:
        return output.stdout
    said = " ".join((output.stderr or output.stdout).split())[-300:]
    if "Unable to contact slurm controller" in said:
        raise SourceError(ErrorKind.UNREACHABLE, "slurmctld does not answer; check it with: scontrol ping")
    if "persistent connection" in output.stderr or "PersistInit" in said or "talking to the database" in said:
        raise SourceError(ErrorKind.UNREACHABLE, "slurmdbd does not answer; check it with: sacctmgr show cluster")
    if "Malformed RPC" in output.stderr or "permission denied" in said.lower():
        raise SourceError(ErrorKind.NOT_AUTHORISED, f"Slurm refused {command[0]} to this account; make it an operator.")
    raise SourceError(ErrorKind.UNREADABLE, f"{command[0]} failed with status {output.exit} ({said}).")

"""The configuration, partitions, reservations and licences, as flat settings."""

from .values import fields, given

# Others may hold paths, addresses and keys, and no verdict needs them.
CONFIGURED = frozenset(
    (
        *("AccountingStorageEnforce", "AccountingStorageType", "ClusterName", "DefMemPerCPU", "DefMemPerNode"),
        *("EnforcePartLimits", "MinJobAge", "PreemptMode", "PreemptType", "PriorityDecayHalfLife", "PriorityFlags"),
        *("PriorityType", "PrivateData", "SchedulerParameters", "SchedulerType", "SelectType", "SLURM_VERSION"),
        "SelectTypeParameters",
    )
)
OF_A_PARTITION = (
    *("State", "Default", "QoS", "DefaultTime", "MaxTime", "MaxNodes", "MinNodes", "MaxCPUsPerNode", "PriorityTier"),
    *("AllowGroups", "AllowAccounts", "DenyAccounts", "AllowQos", "DenyQos", "OverSubscribe", "ReqResv"),
    *("DefMemPerCPU", "DefMemPerNode", "MaxMemPerNode"),
)
OF_A_RESERVATION = ("StartTime", "EndTime", "Nodes", "Flags", "TRES", "Users", "Accounts", "Licenses")


def read_configuration(text: str) -> dict[str, str]:
    pairs = ((name.strip(), value.strip()) for name, _, value in (line.partition("=") for line in text.split("\n")))
    return {name: value for name, value in pairs if given(value) and (name in CONFIGURED or "PriorityWeight" in name)}


def read_partitions(text: str) -> dict[str, str]:
    return _objects(text, "partition", "PartitionName", OF_A_PARTITION)


def read_reservations(text: str) -> dict[str, str]:
    return _objects(text, "reservation", "ReservationName", OF_A_RESERVATION)


def read_licences(text: str) -> dict[str, tuple[int, int]]:
    """The total and the use of each. Others may use a licence that a server outside the cluster keeps."""
    listed = [fields(line) for line in text.split("\n") if line.startswith("LicenseName=")]
    return {
        one["LicenseName"]: (int(one["Total"]), int(one["Used"]) + int(one.get("LastDeficit", 0))) for one in listed
    }


def _objects(text: str, kind: str, named_by: str, kept: tuple[str, ...]) -> dict[str, str]:
    listed = (fields(line) for line in text.split("\n") if line.startswith(f"{named_by}="))
    return {f"{kind}.{one[named_by]}.{name}": one[name] for one in listed for name in kept if given(one.get(name, ""))}

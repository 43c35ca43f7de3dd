"""The limits of QOS and associations, as settings such as `qos.normal.MaxTRESPerUser.cpu`, and their use."""

from collections.abc import Iterator
from typing import NamedTuple

from .values import OURS, fields, number, seconds

# As one sets them, by their names in the listings.
RULES = {
    **{name: name for name in ("GrpJobs", "GrpSubmitJobs", "GrpWall", "GrpTRES", "GrpTRESMins", "GrpTRESRunMins")},
    **{"MaxJobs": "MaxJobs", "MaxSubmitJobs": "MaxSubmitJobs", "MaxWallPJ": "MaxWall", "MaxTRESPJ": "MaxTRES"},
    **{"MaxTRESPN": "MaxTRESPerNode", "MaxTRESMinsPJ": "MaxTRESMins", "MinTRESPJ": "MinTRES"},
    **{
        f"{name}P{whose[0]}": f"{name}Per{whose}"
        for name in ("MaxJobs", "MaxSubmitJobs", "MaxTRES", "MaxTRESRunMins")
        for whose in ("User", "Account")
    },
}
SHORTENED = {"MaxSubmitPU": "MaxSubmitJobsPU", "MaxSubmitPA": "MaxSubmitJobsPA"}


class Limits(NamedTuple):
    settings: dict[str, str]
    # By the name of a limit that is set, and whose use it counts if that is one user's or account's.
    use: dict[str, float]


def association(user: str, account: str, partition: str = "") -> str:
    return f"user.{user}@{account}{'@' * bool(partition)}{partition}" if user else f"account.{account}"


def use_key(setting: str, whose: str = "") -> str:
    return f"{setting} {whose}".strip()


def read_limits(text: str) -> Limits:
    """From assoc_mgr, which lists associations before QOS."""
    found = Limits({}, {})
    for line in text.split("\n"):
        if line.startswith("ClusterName="):
            shown = fields(line)
            user, _, uid = shown.get("UserName", "").removesuffix(")").partition("(")
            owner = association(user, shown["Account"], shown.get("Partition", ""))
            if user:
                found.settings[f"uid.{uid}"] = user
            found.settings[f"{owner}.Parent"] = shown["Account"] if user else shown["ParentAccount"].partition("(")[0]
            _note(found, owner, shown)
        elif line.startswith("QOS="):
            _read_qos(found, line)
    return found


def _read_qos(found: Limits, line: str) -> None:
    own, _, rest = line.partition(" Account Limits=")
    owner = f"qos.{fields(own)['QOS'].rpartition('(')[0]}"
    _note(found, owner, fields(own))
    for entry in rest.replace("User Limits=", "").split("}")[:-1]:
        whose, _, limits = entry.strip().partition("={")
        # 22.05 names a user by number alone.
        whose = found.settings.get(f"uid.{whose}", whose) if "PU=" in limits else whose
        _note(found, owner, fields(limits), whose.partition("(")[0])


def _note(found: Limits, owner: str, shown: dict[str, str], whose: str = "") -> None:
    for listed, text in shown.items():
        if text and (rule := RULES.get(listed)) and text.count("N(") <= text.count(","):
            for name, value in _by_tres(f"{owner}.{rule}", text):
                cap, _, used = value.removesuffix(")").partition("(")
                if cap != "N":
                    found.settings[name] = cap
                    if used:
                        found.use[use_key(name, whose)] = float(used)


def _by_tres(setting: str, text: str) -> Iterator[tuple[str, str]]:
    for item in filter(None, text.split(",")):
        name, _, value = item.rpartition("=")
        yield f"{setting}.{name}" if name else setting, value


def _table(text: str) -> Iterator[dict[str, str]]:
    header, *rows = text.splitlines() or [""]
    return (dict(zip(header.split("|"), row.split("|"), strict=False)) for row in rows)


def read_qos(text: str) -> dict[str, str]:
    """What assoc_mgr leaves out: flags, and the limits for each user or account while none uses the QOS."""
    found = {}
    for row in _table(text):
        owner = f"qos.{row['Name']}"
        found[f"{owner}.Flags"] = row.get("Flags", "")
        for listed, value in row.items():
            if listed.endswith(("PU", "PA")) and (rule := RULES.get(SHORTENED.get(listed, listed))):
                for name, cap in _by_tres(f"{owner}.{rule}", value):
                    found[name] = str(number(cap, "M" if name.endswith(".mem") else ""))
    return found


def read_associations(text: str, cluster: str) -> dict[str, str]:
    """Which QOS each user may use."""
    return {
        f"{association(row['User'], row['Account'], row['Partition'])}.{name}": row[column]
        for row in _table(text)
        for name, column in (("QOS", "QOS"), ("DefaultQOS", "Def QOS"))
        if row.get("User") and row.get(column) and cluster in ("", row["Cluster"])
    }


def amount_of(rule: str, resource: str, text: str) -> float | None:
    """In our units. None for no limit. Raises `ValueError`."""
    if text in ("", "-1"):
        return None
    if rule.endswith("Wall"):
        if (found := seconds(text)) is None:
            raise ValueError(text)
        return found
    return number(text, "M" if resource == OURS["mem"] else "")

"""The names of YARN's settings, and the forms of their values."""

from scheduler_insight.domain import regex
from scheduler_insight.domain.resources import MEMORY, VCORES, Resources

from .payload import OWN_NAMES, common_name

CAPACITY = "yarn.scheduler.capacity."
CALCULATOR = f"{CAPACITY}resource-calculator"
CALCULATORS = "org.apache.hadoop.yarn.util.resource."
MEMORY_ONLY, DOMINANT = f"{CALCULATORS}DefaultResourceCalculator", f"{CALCULATORS}DominantResourceCalculator"
SHARE, MAXIMUM_SHARE = "capacity", "maximum-capacity"
LABELS = "accessible-node-labels"
AM_PERCENT = "maximum-am-resource-percent"
USER_FACTOR = "user-limit-factor"
USER_PERCENT = "minimum-user-limit-percent"
PARALLEL_APPS = "max-parallel-apps"
MINIMUM = {MEMORY: "yarn.scheduler.minimum-allocation-mb", VCORES: "yarn.scheduler.minimum-allocation-vcores"}
INCREMENT = {MEMORY: "yarn.scheduler.increment-allocation-mb", VCORES: "yarn.scheduler.increment-allocation-vcores"}
MAXIMUM = {MEMORY: "yarn.scheduler.maximum-allocation-mb", VCORES: "yarn.scheduler.maximum-allocation-vcores"}
QUEUE_MAXIMUM = {MEMORY: "maximum-allocation-mb", VCORES: "maximum-allocation-vcores"}
QUEUE_MAXIMA = "maximum-allocation"
LABEL_SOURCE = "yarn.node-labels.configuration-type"
# How a queue that is in no configuration file was made.
LEGACY_QUEUE, FLEXIBLE_QUEUE = "dynamicLegacy", "dynamicFlexible"
HEARTBEAT = "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms"

NAMED_AMOUNT = regex.compile(r"([\w./-]+) *= *(\d{1,15})(Mi|Gi|Ti)? *(?:,|$)")
COUNTED_AMOUNT = regex.compile(r"(?i)(\d{1,15}) *(mb|vcores)")
BINARY_UNITS = {"": 1, "Mi": 1, "Gi": 1024, "Ti": 1024**2}
ALIASES = {"memory": MEMORY, "mb": MEMORY}


def capacity_key(path: str, name: str, partition: str = "") -> str:
    label = f"{LABELS}.{partition}." if partition else ""
    return f"{CAPACITY}{path}.{label}{name}"


def user_cap_key(flavour: str, user: str) -> str:
    return f"{CAPACITY}user.{user}.{PARALLEL_APPS}" if flavour == "capacity" else f"user.{user}.maxRunningApps"


def queue_cap_key(flavour: str, path: str) -> str:
    return capacity_key(path, PARALLEL_APPS) if flavour == "capacity" else f"{path}.maxRunningApps"


def plain(value: float) -> str:
    return f"{value:.4f}".rstrip("0").rstrip(".")


def absolute_text(amounts: Resources) -> str:
    """The Capacity Scheduler's `[memory=4096,vcores=4]`."""
    names = OWN_NAMES | {MEMORY: "memory"}
    return "[" + ",".join(f"{names.get(name, name)}={int(amount)}" for name, amount in amounts.items()) + "]"


def fair_text(amounts: Resources) -> str:
    """The Fair Scheduler's `4096 mb, 4 vcores`, or its longer form where there are other resources."""
    if amounts.keys() <= {MEMORY, VCORES}:
        return f"{int(amounts.get(MEMORY, 0))} mb, {int(amounts.get(VCORES, 0))} vcores"
    return ", ".join(f"{OWN_NAMES.get(name, name)}={int(amount)}" for name, amount in amounts.items())


def read_amounts(value: str) -> Resources:
    """Any of those forms. Empty if it is none of them."""
    found = [(name, int(n) * BINARY_UNITS[unit]) for name, n, unit in NAMED_AMOUNT.findall(value.strip("[] "))]
    found += [(name.lower(), int(n)) for n, name in COUNTED_AMOUNT.findall(value)]
    return {ALIASES.get(name) or common_name(name): amount for name, amount in found}

"""A random cell and random jobs, from a seed."""

import time
from dataclasses import dataclass, field

from tests.live.gridengine_lab import cell as cells

USERS = ("alice", "bob", "carol")
PROJECTS = ("genomics", "climate")
QUOTAS = (
    "users {{*}} to slots={n}",
    "users alice,bob to slots={n}",
    "projects {{*}} to slots={n}",
    "queues long.q to slots={n}",
    "users {{*}} queues short.q to slots={n}",
    "users {{*}} hosts {{*}} to slots=2",
    "hosts {{@allhosts}} to slots=3",
)


@dataclass
class Site:
    queues: list
    environments: list = field(default_factory=list)
    resources: list = field(default_factory=list)
    reserves: bool = False


def set_up(rng, cell):
    def chance(odds):
        return rng.random() < odds

    site = Site(["short.q", "long.q"][: rng.choice((1, 2, 2))], reserves=chance(0.25))
    values = {node: [f"slots={rng.randint(3, 6)}"] * chance(0.3) for node in cells.NODES}
    if chance(0.6):
        site.resources.append("h_vmem")
        cell.resource("h_vmem", "MEMORY", default=rng.choice(("1G", "2G")))
        for node in cells.NODES:
            values[node].append(f"h_vmem={rng.choice((8, 12, 16))}G")
    if chance(0.35):
        site.resources.append("gpu")
        cell.resource("gpu", "INT", consumable=rng.choice(("YES", "JOB")))
        values[rng.choice(cells.NODES)].append("gpu=2")
    if chance(0.35):
        site.resources.append("matlab")
        cell.resource("matlab", "INT", consumable=rng.choice(("YES", "JOB")))
        cell.host("global", complex_values=f"matlab={rng.randint(1, 3)}")
    for node in cells.NODES:
        cell.report_load(node, cores=rng.choice((4, 4, 8)))
        cell.host(node, complex_values=",".join(values[node]) or "NONE")
    for name, rule in (("smp", "$pe_slots"), ("mpi", "$fill_up"), ("pairs", "2")):
        if chance(0.55):
            site.environments.append(name)
            cell.parallel_environment(name, allocation_rule=rule, slots=rng.choice((999, 999, 6)))
    for project in PROJECTS:
        cell.project(project)
    cell.admin("qconf", "-au", "alice,bob", "staff")
    for queue, hours in zip(site.queues, (4, 48), strict=False):
        cell.queue(
            queue,
            slots=f"{rng.randint(1, 4)}" + f",[node02={rng.randint(1, 4)}]" * chance(0.3),
            h_rt=f"{hours}:00:00",
            pe_list=" ".join(name for name in site.environments if chance(0.85)) or "NONE",
            user_lists="staff" if chance(0.12) else "NONE",
        )
    for number in range(rng.choice((0, 0, 1, 1, 2))):
        rules = [rule for rule in QUOTAS if "long.q" in site.queues or "long.q" not in rule]
        cell.quota(f"set{number}", *(rule.format(n=rng.randint(2, 5)) for rule in rng.sample(rules, rng.randint(1, 2))))
    cell.scheduler(maxujobs=rng.choice((0, 0, 0, 2, 3)), max_reservation=8 * site.reserves, default_duration="8:00:00")
    if chance(0.2):
        cell.admin("qmod", "-d", rng.choice(("*@node01", "*@node0[12]", site.queues[-1])))
    if chance(0.15):
        for node in rng.sample(cells.NODES, rng.randint(1, 3)):
            cell.report_load(node, rng.choice((9.6, 14.0)))
    return site


def options(rng, site, earlier):
    """Those of one `qsub`."""

    def chance(odds):
        return rng.random() < odds

    requests = [f"h_rt={rng.choice((1, 1, 2, 2, 3, 3, 12, 72))}:00:00"] * chance(0.6)
    requests += [f"hostname={rng.choice(cells.NODES)}"] * chance(0.08)
    amounts = {
        "h_vmem": (0.5, ("1500m", "2G", "4G", "6G", "10G", "20G")),
        "gpu": (0.3, (1, 1, 2)),
        "matlab": (0.35, (1,)),
    }
    requests += [f"{name}={rng.choice(amounts[name][1])}" for name in site.resources if chance(amounts[name][0])]
    words = [f"-l {','.join(requests)}"] * bool(requests)
    if site.environments and chance(0.4):
        words.append(f"-pe {rng.choice(site.environments)} {rng.choice((2, 2, 3, 4, 4, 6, '2-4'))}")
        words += ["-R y"] * (site.reserves and chance(0.7))
    elif chance(0.2):
        words.append(f"-t 1-{rng.randint(3, 8)}" + " -tc 2" * chance(0.5))
    words += [f"-q {rng.choice(site.queues)}"] * chance(0.35)
    words += [f"-P {rng.choice(PROJECTS)}"] * chance(0.5)
    words += ["-h"] * chance(0.04)
    words += [time.strftime("-a %Y%m%d%H%M", time.gmtime(time.time() + 86400))] * chance(0.03)
    words += [f"-hold_jid {rng.choice(earlier)}"] if earlier and chance(0.05) else []
    return " ".join(words)

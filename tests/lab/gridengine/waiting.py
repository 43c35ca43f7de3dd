"""Jobs that wait. Each scenario is recorded with schedd_job_info on and, as NAME-no-info, off."""

from __future__ import annotations

import time

from cell import NODES, SGE_ROOT, until
from scene import Catalogue, Scene

catalogue = Catalogue()
scenario = catalogue.add(job_info=(True, False))


def consumable_memory(scene: Scene, gb: int) -> None:
    scene.cell.resource("h_vmem", "MEMORY", default="1G")
    for node in NODES:
        scene.cell.host(node, complex_values=f"h_vmem={gb}G")
    scene.config["h_vmem"] = f"consumable, default 1G, {gb}G on each host"


@scenario
def healthy(scene: Scene) -> None:
    """A job runs on a cluster with room; one queue instance that it does not need is disabled."""
    cell = scene.cell
    cell.queue("all.q", slots=4)
    cell.admin("qmod", "-d", "all.q@node03")
    scene.frame("idle cluster")
    job = cell.submit(
        "alice", "align", "-l h_rt=2:00:00 -v API_TOKEN=placeholder-secret -ac db_password=placeholder-secret"
    )
    scene.reach(job, "r")
    scene.frame("job running, with placeholder secrets in its environment and context")
    scene.healthy(job)


@scenario
def slots_full(scene: Scene) -> None:
    """Two users' jobs take all six slots."""
    cell = scene.cell
    cell.queue("all.q", slots=2)
    scene.config["slots"] = 2
    holders = [scene.start("alice", "sweep", "-t 1-4"), scene.start("bob", "fit_a"), scene.start("bob", "fit_b")]
    scene.frame("every slot taken")
    job = cell.submit("carol", "report")
    scene.frame("one more job submitted")
    wait = scene.waits(
        job,
        "cluster-full",
        holders=[*(f"{holders[0]}.{n}" for n in range(1, 5)), *holders[1:]],
        requested_slots=1,
        free_slots=0,
    )
    with scene.no_help(wait, "raised the job's priority to 1000", "-p"):
        cell.admin("qalter", "-p", "1000", job)
    with scene.fix(wait, "raised the queue's slots from 2 to 3", "slots"):
        cell.queue("all.q", slots=3)


@scenario
def memory_fragmented(scene: Scene) -> None:
    """Each host has 6 of 16 GB left, 18 GB in all, and a job asks for 8 GB."""
    cell = scene.cell
    consumable_memory(scene, 16)
    cell.queue("all.q", slots=4)
    holders = [scene.start("alice", f"assemble_{n}", "-l h_vmem=10G") for n in range(3)]
    scene.frame("one 10 GB job on each host")
    job = cell.submit("bob", "index", "-l h_vmem=8G")
    scene.frame("8 GB job submitted")
    wait = scene.waits(
        job, "no-node-fits", holders=holders, resource="h_vmem", requested_memory_mb=8192, largest_free_memory_mb=6144
    )
    with scene.no_help(wait, "raised the queue's slots from 4 to 8", "slots"):
        cell.queue("all.q", slots=8)
    with scene.fix(wait, "lowered the request from 8G to 6G", "h_vmem"):
        cell.admin("qalter", "-l", "h_vmem=6G", job)


@scenario
def memory_full(scene: Scene) -> None:
    """Slots are free, but only 3 GB of memory are left in the whole cluster and a job asks for 4 GB."""
    cell = scene.cell
    consumable_memory(scene, 16)
    cell.queue("all.q", slots=4)
    holders = [scene.start("alice", f"assemble_{n}", "-l h_vmem=15G") for n in range(3)]
    scene.frame("one 15 GB job on each host")
    job = cell.submit("bob", "index", "-l h_vmem=4G")
    scene.frame("4 GB job submitted")
    wait = scene.waits(
        job, "cluster-full", holders=holders, resource="h_vmem", requested_memory_mb=4096, largest_free_memory_mb=1024
    )
    with scene.fix(wait, "deleted one of the 15 GB jobs", "qdel"):
        scene.delete(holders[0])


@scenario
def licence_used_up(scene: Scene) -> None:
    """Two jobs hold both licences of a cluster-wide consumable."""
    cell = scene.cell
    cell.resource("matlab", "INT")
    cell.host("global", complex_values="matlab=2")
    cell.queue("all.q", slots=4)
    scene.config["complex_values of global"] = "matlab=2"
    holders = [scene.start(user, "simulate", "-l matlab=1") for user in ("alice", "bob")]
    scene.start("dave", "convert")
    scene.frame("both licences taken")
    job = cell.submit("carol", "filter", "-l matlab=1")
    scene.frame("third licensed job submitted")
    wait = scene.waits(job, "no-node-fits", holders=holders, resource="matlab", requested=1, offered=0)
    with scene.no_help(wait, "raised the queue's slots from 4 to 8", "slots"):
        cell.queue("all.q", slots=8)
    with scene.fix(wait, "raised matlab on the global host from 2 to 3", "complex_values", "matlab"):
        cell.host("global", complex_values="matlab=3")


@scenario
def gpu_used_up(scene: Scene) -> None:
    """Only one host has GPUs, and one job holds both."""
    cell = scene.cell
    cell.resource("gpu", "INT")
    cell.host("node03", complex_values="gpu=2")
    cell.queue("all.q", slots=4)
    scene.config["complex_values of node03"] = "gpu=2"
    holder = scene.start("alice", "train", "-l gpu=2")
    scene.start("dave", "convert")
    scene.frame("both GPUs taken")
    job = cell.submit("bob", "infer", "-l gpu=1")
    scene.frame("another GPU job submitted")
    wait = scene.waits(job, "no-node-fits", holders=[holder], resource="gpu", requested=1, offered=0)
    with scene.fix(wait, "deleted the job that held the GPUs", "qdel"):
        scene.delete(holder)


@scenario
def memory_never_fits(scene: Scene) -> None:
    """A job asks for 64 GB on a cluster of idle 16 GB hosts."""
    cell = scene.cell
    consumable_memory(scene, 16)
    cell.queue("all.q", slots=4)
    scene.frame("idle cluster")
    job = cell.submit("alice", "assemble", "-l h_vmem=64G")
    scene.frame("64 GB job submitted")
    wait = scene.waits(job, "never-fits", resource="h_vmem", requested_memory_mb=65536, maximum_memory_mb=16384)
    with scene.no_help(wait, "lowered the request from 64G to 32G", "h_vmem"):
        cell.admin("qalter", "-l", "h_vmem=32G", job)
    with scene.fix(wait, "lowered the request to 16G", "h_vmem"):
        cell.admin("qalter", "-l", "h_vmem=16G", job)


@scenario
def runtime_never_fits(scene: Scene) -> None:
    """A job asks for 72 hours; the queues allow 4 and 48."""
    cell = scene.cell
    cell.queue("short.q", slots=2, h_rt="4:00:00")
    cell.queue("long.q", slots=2, h_rt="48:00:00")
    scene.config["h_rt"] = "short.q 4:00:00, long.q 48:00:00"
    scene.frame("idle cluster")
    job = cell.submit("alice", "anneal", "-l h_rt=72:00:00")
    scene.frame("72 hour job submitted")
    wait = scene.waits(job, "never-fits", resource="h_rt", requested_runtime_s=259200, maximum_runtime_s=172800)
    with scene.no_help(wait, "raised the slots of long.q from 2 to 4", "slots"):
        cell.queue("long.q", slots=4)
    with scene.fix(wait, "raised h_rt of long.q from 48 to 96 hours", "h_rt"):
        cell.queue("long.q", h_rt="96:00:00")


@scenario
def quota_user(scene: Scene) -> None:
    """A resource quota gives each user three slots, and one user has a fourth job."""
    cell = scene.cell
    cell.queue("all.q", slots=4)
    cell.quota("per_user", "users {*} to slots=3")
    scene.config["per_user"] = "limit users {*} to slots=3"
    holders = [scene.start("alice", f"sample_{n}") for n in range(3)]
    scene.start("bob", "convert")
    scene.frame("alice at her quota")
    job = cell.submit("alice", "sample_3")
    scene.frame("her fourth job submitted")
    wait = scene.waits(
        job,
        "user-limit",
        holders=holders,
        rule="per_user/1",
        resource="slots",
        requested_slots=1,
        limit_slots=3,
        used_slots=3,
    )
    with scene.no_help(wait, "raised the queue's slots from 4 to 8", "slots"):
        cell.queue("all.q", slots=8)
    with scene.fix(wait, "raised the quota from 3 to 4 slots", "per_user"):
        cell.quota("per_user", "users {*} to slots=4")


@scenario
def quota_project(scene: Scene) -> None:
    """A resource quota gives a project three slots, which two other members use."""
    cell = scene.cell
    cell.queue("all.q", slots=4)
    cell.project("genomics")
    cell.project("climate")
    cell.quota("per_project", "projects genomics to slots=3", "projects climate to slots=8")
    scene.config["per_project"] = "limit projects genomics to slots=3; limit projects climate to slots=8"
    holders = [scene.start(user, "call", "-P genomics") for user in ("alice", "alice", "bob")]
    scene.start("dave", "regrid", "-P climate")
    scene.frame("genomics at its quota")
    job = cell.submit("carol", "annotate", "-P genomics")
    scene.frame("a third member submits")
    wait = scene.waits(
        job,
        "queue-limit",
        holders=holders,
        rule="per_project/1",
        resource="slots",
        requested_slots=1,
        limit_slots=3,
        used_slots=3,
    )
    with scene.no_help(wait, "gave the project 10000 override tickets", "oticket"):
        cell.project("genomics", oticket=10000)
    with scene.fix(wait, "raised the project's quota from 3 to 6 slots", "per_project"):
        cell.quota("per_project", "projects genomics to slots=6", "projects climate to slots=8")


@scenario
def quota_queue(scene: Scene) -> None:
    """A named quota rule caps the long queue at two slots across the cluster."""
    cell = scene.cell
    cell.queue("short.q", slots=2, h_rt="4:00:00")
    cell.queue("long.q", slots=2)
    cell.quota("caps", "name long_jobs queues long.q to slots=2")
    scene.config["caps"] = "limit name long_jobs queues long.q to slots=2"
    holders = [scene.start(user, "anneal", "-q long.q") for user in ("alice", "bob")]
    scene.frame("long.q at its quota")
    job = cell.submit("carol", "relax", "-l h_rt=24:00:00")
    scene.frame("a job too long for short.q submitted")
    wait = scene.waits(
        job, "queue-limit", holders=holders, rule="caps/long_jobs", queue="long.q", limit_slots=2, used_slots=2
    )
    with scene.no_help(wait, "raised the slots of long.q from 2 to 4", "slots"):
        cell.queue("long.q", slots=4)
    with scene.fix(wait, "raised the quota from 2 to 4 slots", "caps"):
        cell.quota("caps", "name long_jobs queues long.q to slots=4")


@scenario
def maxujobs(scene: Scene) -> None:
    """The scheduler runs at most two jobs for each user."""
    cell = scene.cell
    cell.queue("all.q", slots=4)
    cell.scheduler(maxujobs=2)
    scene.config["maxujobs"] = 2
    holders = [scene.start("alice", f"sample_{n}") for n in range(2)]
    scene.start("bob", "convert")
    scene.frame("alice has two jobs running")
    job = cell.submit("alice", "sample_2")
    scene.frame("her third job submitted")
    wait = scene.waits(job, "app-count-limit", holders=holders, rule="maxujobs", limit_jobs=2)
    with scene.no_help(wait, "set max_u_jobs, the cap on submitted jobs, to 100", "max_u_jobs"):
        cell.configure(max_u_jobs=100)
    with scene.fix(wait, "raised maxujobs from 2 to 3", "maxujobs"):
        cell.scheduler(maxujobs=3)


@scenario
def array_concurrency(scene: Scene) -> None:
    """An array of six tasks was submitted with -tc 2; the scheduler's message blames max_aj_instances."""
    cell = scene.cell
    cell.queue("all.q", slots=4)
    scene.config["max_aj_instances"] = 2000
    scene.frame("idle cluster")
    job = scene.start("alice", "sweep", "-t 1-6 -tc 2")
    scene.frame("two tasks running")
    scene.healthy(f"{job}.1")
    wait = scene.waits(f"{job}.3", "app-count-limit", holders=[f"{job}.1", f"{job}.2"], rule="-tc", limit_jobs=2)
    with scene.no_help(wait, "raised max_aj_instances from 2000 to 5000", "max_aj_instances"):
        cell.configure(max_aj_instances=5000)
    with scene.fix(wait, "raised the job's task concurrency from 2 to 6", "-tc"):
        cell.admin("qalter", "-tc", "6", job)


@scenario
def user_hold(scene: Scene) -> None:
    """A job was submitted with a user hold."""
    cell = scene.cell
    cell.queue("all.q", slots=4)
    scene.frame("idle cluster")
    job = cell.submit("alice", "publish", "-h")
    scene.frame("job submitted with -h")
    wait = scene.waits(job, "held", "hqw", hold="user")
    with scene.no_help(wait, "raised the job's priority to 1000", "-p"):
        cell.admin("qalter", "-p", "1000", job)
    with scene.fix(wait, "released the hold", "qrls"):
        cell.admin("qrls", job, user="alice")


@scenario
def dependency(scene: Scene) -> None:
    """A job waits for another with -hold_jid."""
    cell = scene.cell
    cell.queue("all.q", slots=4)
    first = scene.start("alice", "align", script="until [ -e aligned ]; do sleep 1; done")
    scene.frame("first job running")
    job = cell.submit("alice", "merge", "-hold_jid align")
    scene.frame("dependent job submitted")
    wait = scene.waits(job, "held", "hqw", holders=[first], hold="dependency")
    with scene.no_help(wait, "ran qrls on the job", "qrls"):
        cell.admin("qrls", job, user="alice")
    with scene.fix(wait, "let the first job finish", "-hold_jid"):
        cell.write("/home/alice/aligned", "")
        scene.finish(first)
    scene.ended(first, "succeeded", "succeeded", (0, 0))


@scenario
def start_time(scene: Scene) -> None:
    """A job was submitted with -a for tomorrow; qstat shows it as plain qw."""
    cell = scene.cell
    cell.queue("all.q", slots=4)
    scene.frame("idle cluster")
    job = cell.submit("alice", "nightly", time.strftime("-a %Y%m%d%H%M", time.gmtime(time.time() + 86400)))
    scene.frame("job submitted")
    wait = scene.waits(job, "held", hold="start-time")
    with scene.no_help(wait, "ran qrls on the job", "qrls"):
        cell.admin("qrls", job, user="alice")
    with scene.fix(wait, "moved the start time into the past", "-a"):
        cell.admin("qalter", "-a", time.strftime("%Y%m%d%H%M", time.gmtime(time.time() - 60)), job)


@scenario
def queues_disabled(scene: Scene) -> None:
    """Every instance of the only queue is disabled."""
    cell = scene.cell
    cell.queue("all.q", slots=4)
    scene.frame("idle cluster")
    cell.admin("qmod", "-d", "all.q")
    job = cell.submit("alice", "align")
    scene.frame("queue disabled, job submitted")
    wait = scene.waits(job, "node-unavailable", queue="all.q", queue_state="d")
    with scene.no_help(wait, "cleared the queue's error state", "qmod -cq"):
        cell.run("qmod", "-cq", "all.q")
    with scene.fix(wait, "enabled the queue", "qmod -e"):
        cell.admin("qmod", "-e", "all.q")


@scenario
def queues_in_error(scene: Scene) -> None:
    """An earlier job's failing prolog put every queue instance in error; the prolog has been removed since."""
    cell = scene.cell
    cell.queue("all.q", slots=4, prolog=cell.write(f"{SGE_ROOT}/site/prolog", "#!/bin/sh\nexit 1\n"))
    scene.frame("idle cluster")
    first = cell.submit("bob", "convert")
    scene.accounted(first, len(NODES))
    scene.delete(first)
    cell.queue("all.q", prolog="NONE")
    job = cell.submit("alice", "align")
    scene.frame("all instances in error, another job submitted")
    wait = scene.waits(job, "node-unavailable", queue="all.q", queue_state="E")
    with scene.no_help(wait, "enabled the queue", "qmod -e"):
        cell.run("qmod", "-e", "all.q")
    with scene.fix(wait, "cleared the queue's error state", "qmod -cq"):
        cell.admin("qmod", "-cq", "all.q")


@scenario
def host_unreachable(scene: Scene) -> None:
    """The only host of the requested queue is switched off."""
    cell = scene.cell
    cell.configure(max_unheard="00:00:15")
    cell.queue("all.q", slots=4, hostlist="node01 node02")
    cell.queue("bigmem.q", slots=4, hostlist="node03")
    scene.config["max_unheard"] = "00:00:15"
    scene.frame("idle cluster")
    cell.power_off("node03")
    until(lambda: "u" in cell.queue_state("bigmem.q@node03"), "node03 is unknown")
    job = cell.submit("alice", "assemble", "-q bigmem.q")
    scene.frame("node03 off, job submitted")
    wait = scene.waits(job, "node-unavailable", queue="bigmem.q", host="node03", queue_state="au")
    with scene.no_help(wait, "enabled the queue", "qmod -e"):
        cell.run("qmod", "-e", "bigmem.q")
    with scene.fix(wait, "started the host and its execd", "sge_execd"):
        cell.power_on("node03")


@scenario
def load_alarm(scene: Scene) -> None:
    """Every host reports a load above the queue's threshold, with no job running."""
    cell = scene.cell
    cell.queue("all.q", slots=4)
    scene.config["load_thresholds"] = "np_load_avg=1.75"
    scene.frame("idle cluster")
    for node, load in zip(NODES, (9.6, 12.0, 10.4), strict=True):
        cell.report_load(node, load)
    until(lambda: all(cell.queue_state(f"all.q@{node}") == "a" for node in NODES), "every instance is in alarm")
    job = cell.submit("alice", "align")
    scene.frame("hosts overloaded, job submitted")
    wait = scene.waits(job, "node-unavailable", queue="all.q", queue_state="a", resource="np_load_avg", threshold=1.75)
    with scene.no_help(wait, "raised the queue's slots from 4 to 8", "slots"):
        cell.queue("all.q", slots=8)
    with scene.fix(wait, "raised the threshold from 1.75 to 4", "load_thresholds"):
        cell.queue("all.q", load_thresholds="np_load_avg=4")


@scenario
def pe_wider_than_host(scene: Scene) -> None:
    """A job asks for six slots of a one-host parallel environment; the hosts have four each."""
    cell = scene.cell
    cell.parallel_environment("smp")
    cell.queue("all.q", slots=4, pe_list="smp")
    scene.config |= {"slots": 4, "allocation_rule": "$pe_slots"}
    scene.frame("idle cluster")
    job = cell.submit("alice", "solve", "-pe smp 6")
    scene.frame("six-slot job submitted")
    wait = scene.waits(job, "never-fits", parallel_environment="smp", requested_slots=6, maximum_slots=4)
    with scene.no_help(wait, "raised the parallel environment's slots from 999 to 9999", "pe slots"):
        cell.parallel_environment("smp", slots=9999)
    with scene.fix(wait, "lowered the request from 6 to 4 slots", "-pe"):
        cell.admin("qalter", "-pe", "smp", "4", job)


@scenario
def pe_fragmented(scene: Scene) -> None:
    """A job asks for three slots on one host; each host has one of four left."""
    cell = scene.cell
    cell.parallel_environment("smp")
    cell.queue("all.q", slots=4, pe_list="smp")
    scene.config |= {"slots": 4, "allocation_rule": "$pe_slots"}
    holders = [scene.start("bob", f"mesh_{n}", "-pe smp 3") for n in range(3)]
    scene.frame("three slots taken on each host")
    job = cell.submit("alice", "solve", "-pe smp 3")
    scene.frame("three-slot job submitted")
    wait = scene.waits(
        job,
        "no-node-fits",
        also=["placement"],
        holders=holders,
        parallel_environment="smp",
        requested_slots=3,
        free_slots=3,
    )
    with scene.fix(wait, "changed the allocation rule from $pe_slots to $fill_up", "allocation_rule"):
        cell.parallel_environment("smp", allocation_rule="$fill_up")


@scenario
def pe_not_in_queue(scene: Scene) -> None:
    """The requested queue does not list the requested parallel environment; another queue does."""
    cell = scene.cell
    cell.parallel_environment("mpi", allocation_rule="$fill_up")
    cell.queue("short.q", slots=2, pe_list="mpi", h_rt="4:00:00")
    cell.queue("long.q", slots=2)
    scene.config["pe_list"] = "short.q mpi, long.q NONE"
    scene.frame("idle cluster")
    job = cell.submit("alice", "solve", "-q long.q -pe mpi 4")
    scene.frame("parallel job submitted to long.q")
    wait = scene.waits(
        job, "never-fits", also=["placement"], parallel_environment="mpi", queue="long.q", requested_slots=4
    )
    with scene.no_help(wait, "raised the slots of long.q from 2 to 4", "slots"):
        cell.queue("long.q", slots=4)
    with scene.fix(wait, "added mpi to the pe_list of long.q", "pe_list"):
        cell.queue("long.q", pe_list="mpi")


@scenario
def queue_access(scene: Scene) -> None:
    """The requested queue admits one access list, and the job's owner is not on it."""
    cell = scene.cell
    cell.admin("qconf", "-au", "alice,bob", "chemistry")
    cell.queue("all.q", slots=2)
    cell.queue("chem.q", slots=2, user_lists="chemistry")
    scene.config["user_lists of chem.q"] = "chemistry (alice, bob)"
    scene.start("alice", "dock", "-q chem.q")
    scene.frame("a member's job runs")
    job = cell.submit("carol", "dock", "-q chem.q")
    scene.frame("an outsider submits")
    wait = scene.waits(job, "access-denied", also=["never-fits"], queue="chem.q")
    with scene.no_help(wait, "raised the slots of chem.q from 2 to 4", "slots"):
        cell.queue("chem.q", slots=4)
    with scene.fix(wait, "added carol to the access list", "user_lists", "chemistry"):
        cell.admin("qconf", "-au", "carol", "chemistry")


@scenario
def reservation(scene: Scene) -> None:
    """Free slots are reserved for a wide job of higher priority, and a small job is too long to run before it."""
    cell = scene.cell
    cell.parallel_environment("mpi", allocation_rule="$fill_up")
    cell.queue("all.q", slots=2, pe_list="mpi")
    cell.scheduler(max_reservation=8, default_duration="8:00:00", params="MONITOR=1")
    scene.config |= {"max_reservation": 8, "default_duration": "8:00:00", "params": "MONITOR=1"}
    running = scene.start("alice", "mesh", "-pe mpi 2 -l h_rt=1:00:00")
    scene.frame("two of six slots taken for an hour")
    wide = cell.submit("bob", "solve", "-pe mpi 6 -R y -l h_rt=2:00:00")
    cell.admin("qalter", "-p", "500", wide)
    cell.settle()
    job = cell.submit("carol", "report", "-l h_rt=4:00:00")
    scene.frame("a wide job reserves all slots; a four-hour job submitted")
    scene.waits(wide, "cluster-full", holders=[running], parallel_environment="mpi", requested_slots=6, free_slots=4)
    wait = scene.waits(job, "outranked", holders=[wide], requested_runtime_s=14400, free_slots=4)
    with scene.no_help(wait, "lowered the job's h_rt from 4 to 2 hours", "h_rt"):
        cell.admin("qalter", "-l", "h_rt=2:00:00", job)
    with scene.fix(wait, "lowered h_rt to 20 minutes, so that the job ends before the reservation begins", "h_rt"):
        cell.admin("qalter", "-l", "h_rt=0:20:00", job)


@scenario
def job_in_error(scene: Scene) -> None:
    """A job sits in Eqw because the folder for its output does not exist."""
    cell = scene.cell
    cell.queue("all.q", slots=4)
    scene.frame("idle cluster")
    job = cell.submit("alice", "align", "-o /home/alice/logs/align.out")
    scene.accounted(job)
    scene.frame("job in error state")
    scene.record(job, (26, 0))
    wait = scene.waits(job, "launch-failure", "Eqw", failed_code=26)
    with scene.no_help(wait, "cleared the error without making the folder", "qmod -cj"):
        cell.clear_error(job)
        scene.accounted(job, 2)
    with scene.fix(wait, "made the folder and cleared the error", "-o", "qmod -cj"):
        cell.admin("mkdir", "logs", user="alice")
        cell.clear_error(job)


@catalogue.add()
def licence_on_disabled_host(scene: Scene) -> None:
    """Two jobs hold both licences, one of them on a host that is then disabled, and a third waits for one."""
    cell = scene.cell
    cell.resource("matlab", "INT")
    cell.host("global", complex_values="matlab=2")
    cell.queue("all.q", slots=4)
    scene.config["complex_values of global"] = "matlab=2"
    places = {"alice": "node02", "bob": "node03"}
    holders = [scene.start(user, "simulate", f"-l matlab=1 -q all.q@{node}") for user, node in places.items()]
    scene.frame("both licences taken")
    cell.admin("qmod", "-d", "all.q@node02")
    scene.frame("node02 disabled under its job")
    scene.healthy(holders[0])
    job = cell.submit("carol", "filter", "-l matlab=1")
    scene.frame("third licensed job submitted")
    wait = scene.waits(job, "no-node-fits", holders=holders, resource="matlab", requested=1, offered=0)
    with scene.fix(wait, "raised matlab on the global host from 2 to 3", "complex_values", "matlab"):
        cell.host("global", complex_values="matlab=3")


@catalogue.add()
def no_queue_named(scene: Scene) -> None:
    """Two queues are full, and five jobs wait without -q. One is too long for short.q; staff.q is closed to all."""
    cell = scene.cell
    cell.admin("qconf", "-au", "dave", "staff")
    cell.queue("short.q", slots=1, h_rt="1:00:00", hostlist="node01")
    cell.queue("long.q", slots=1, hostlist="node02")
    cell.queue("staff.q", slots=1, user_lists="staff", hostlist="node03")
    scene.config["queues"] = "short.q with h_rt 1:00:00, long.q, and staff.q for dave alone; one slot each"
    holders = [scene.start("alice", "fill", f"-q {queue}") for queue in ("short.q", "long.q")]
    scene.frame("both open queues full")
    jobs = [cell.submit("bob", "anywhere") for _ in range(4)]
    long = cell.submit("carol", "lengthy", "-l h_rt=2:00:00")
    scene.frame("five jobs submitted without -q")
    scene.waits(long, "cluster-full", holders=holders[1:])
    wait = scene.waits(jobs[0], "cluster-full", holders=holders)
    with scene.fix(wait, "raised the slots of short.q from 1 to 2", "slots"):
        cell.queue("short.q", slots=2)


@catalogue.add()
def priority_stale_in_error(scene: Scene) -> None:
    """A job in Eqw keeps the priority that it had, while a parallel job lowers that of one that waits for a licence."""
    cell = scene.cell
    cell.resource("matlab", "INT")
    cell.host("global", complex_values="matlab=1")
    cell.parallel_environment("smp")
    cell.queue("all.q", slots=4, pe_list="smp")
    scene.config["complex_values of global"] = "matlab=1"
    scene.reach(cell.submit("alice", "lost", "-wd /nonexistent"), "Eqw")
    scene.start("bob", "wide", "-pe smp 3")
    holder = scene.start("carol", "simulate", "-l matlab=1")
    job = cell.submit("dave", "filter", "-l matlab=1")
    scene.frame("second licensed job submitted")
    wait = scene.waits(job, "no-node-fits", holders=[holder], resource="matlab")
    cell.submit("alice", "newcomer", "-l matlab=1")
    with scene.fix(wait, "submitted a third, and raised matlab from 1 to 2", "complex_values", "matlab"):
        cell.host("global", complex_values="matlab=2")


@catalogue.add()
def master_queue_full(scene: Scene) -> None:
    """A parallel job names a full queue for its master task, while the other queue is idle."""
    cell = scene.cell
    cell.parallel_environment("mpi", allocation_rule="$fill_up")
    cell.queue("head.q", slots=1, pe_list="mpi", hostlist="node01")
    cell.queue("all.q", slots=4, pe_list="mpi", hostlist="node02 node03")
    scene.config["queues"] = "head.q with one slot on node01, all.q with four on each other host"
    holder = scene.start("alice", "first", "-q head.q")
    job = cell.submit("bob", "solve", "-pe mpi 4 -q all.q -masterq head.q")
    scene.frame("parallel job submitted with -masterq")
    wait = scene.waits(job, "cluster-full", also=["placement", "awaiting-resources"])
    with scene.fix(wait, "deleted the job in head.q", "qdel"):
        scene.delete(holder)

"""A working day in a quarter of an hour, for demonstrations: the last frame has many different waits standing."""

from __future__ import annotations

import random
import time
import xml.etree.ElementTree as ET
from dataclasses import dataclass

from cell import SGE_ROOT
from ended import hog
from scene import Catalogue, Scene

catalogue = Catalogue()

FRAMES = 60
INTERVAL_S = 12
HOSTS = {
    "cn01": (16, 64),
    "cn02": (16, 64),
    "cn03": (16, 64),
    "cn04": (16, 64),
    "mem01": (16, 256),
    "gpu01": (8, 96),
}  # cores, GB
SHARES = {"genomics": 400, "climate": 300, "materials": 200, "vision": 100}
PROJECTS = {
    "amara": "genomics",
    "bjorn": "genomics",
    "chen": "climate",
    "divya": "climate",
    "elif": "materials",
    "farid": "materials",
    "greta": "vision",
    "hiro": "vision",
}


@dataclass(frozen=True)
class Work:
    user: str
    name: str
    options: str
    burst: int  # at most this many are submitted together


WORK = (
    Work("amara", "bwa_mem", "-q short.q -pe smp 4 -l h_rt=3:00:00,h_vmem=3G", 7),
    Work("amara", "fastqc", "-q short.q -t 1-8 -l h_rt=0:30:00", 1),
    Work("bjorn", "salmon_quant", "-q short.q -pe smp 2 -l h_rt=2:00:00,h_vmem=6G", 6),
    Work("bjorn", "spades", "-q bigmem.q -l h_rt=24:00:00,h_vmem=110G", 2),
    Work("chen", "wrf_run", "-q long.q -pe mpi 12 -l h_rt=36:00:00", 1),
    Work("divya", "regrid_era5", "-q short.q -l h_rt=1:00:00,h_vmem=4G", 8),
    Work("elif", "comsol_sweep", "-q long.q -l h_rt=12:00:00,h_vmem=8G,comsol=1", 2),
    Work("farid", "lammps_md", "-q long.q -pe mpi 8 -l h_rt=48:00:00", 2),
    Work("greta", "eval_detector", "-q gpu.q -l h_rt=2:00:00,h_vmem=12G,gpu=1", 3),
    Work("hiro", "extract_frames", "-q short.q -l h_rt=1:00:00", 5),
)


@dataclass(frozen=True)
class Mishap:
    script: str
    state: str
    cause: str
    codes: tuple[int, int]
    limits: str = ""


MISHAPS = (
    Mishap("sleep 20; exit 1", "failed", "application-error", (0, 1)),
    Mishap("sleep 3600", "failed", "time-limit", (37, 137), "h_rt=60"),
    Mishap(f"sleep 15; {hog(150)} & {hog(150)}", "failed", "memory-limit", (37, 137), "h_vmem=256M"),
    Mishap("module load samtools", "failed", "application-error", (0, 127)),
)


class Day:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.cell = scene.cell
        self.random = random.Random(7)
        self.due = time.monotonic()
        self.serial = 100
        self.routine: list[str] = []
        self.mishaps: dict[str, Mishap] = {}

    def configure(self) -> None:
        cell = self.cell
        cell.configure(execd_params="SHARETREE_RESERVED_USAGE=true,ACCT_RESERVED_USAGE=true")
        cell.scheduler(weight_tickets_share=100000, weight_ticket=0.5, weight_urgency=0.05)
        cell.resource("h_vmem", "MEMORY", default="2G")
        cell.resource("gpu", "INT")
        cell.resource("comsol", "INT", consumable="JOB")
        cell.host("global", complex_values="comsol=2")
        for host, (cores, gb) in HOSTS.items():
            cell.host(host, complex_values=f"slots={cores},h_vmem={gb}G" + ",gpu=4" * (host == "gpu01"))
        cell.host_group("@compute", "cn01", "cn02", "cn03", "cn04")
        cell.parallel_environment("smp")
        cell.parallel_environment("mpi", allocation_rule="$fill_up")
        prolog = cell.write(
            f"{SGE_ROOT}/site/prolog", f'#!/bin/sh\n[ ! -e "{SGE_ROOT}/site/scratch-full-$(uname -n)" ]\n'
        )
        cell.queue("short.q", hostlist="@compute", slots=16, h_rt="4:00:00", pe_list="smp mpi", prolog=prolog)
        cell.queue("long.q", hostlist="@compute", slots=16, h_rt="168:00:00", pe_list="smp mpi", prolog=prolog)
        cell.queue("bigmem.q", hostlist="mem01", slots=16, h_rt="72:00:00", pe_list="smp")
        cell.queue("gpu.q", hostlist="gpu01", slots=8, h_rt="48:00:00", pe_list="smp")
        for project in SHARES:
            cell.project(project)
        cell.share_tree(SHARES)
        cell.quota("per_user", "users {*} queues short.q,long.q to slots=20")
        self.scene.config |= {"share tree": SHARES, "per_user": "limit users {*} queues short.q,long.q to slots=20"}

    def submit(self, user: str, name: str, options: str, script: str = "sleep 3600") -> str:
        return self.cell.submit(user, name, f"-P {PROJECTS[user]} {options}", script)

    def arrivals(self, bursts: int) -> None:
        for work in self.random.sample(WORK, bursts):
            for _ in range(self.random.randint(1, work.burst)):
                self.serial += 1
                name, options, script = (
                    f"{work.name}_{self.serial}",
                    work.options,
                    f"sleep {self.random.randint(8, 55)}",
                )
                mishap = (
                    self.random.choice(MISHAPS)
                    if "-pe" not in options and "-t" not in options and self.random.random() < 0.2
                    else None
                )
                if mishap:
                    options, script = options + f",{mishap.limits}" * bool(mishap.limits), mishap.script
                self.routine.append(self.submit(work.user, name, options, script))
                if mishap:
                    self.mishaps[self.routine[-1]] = mishap

    def tick(self, note: str = "routine work") -> None:
        """Take the next frame, with each host's load following its used slots."""
        instances = list(ET.fromstring(self.cell.admin("qstat", "-xml", "-f")).iter("Queue-List"))
        for host, (cores, gb) in HOSTS.items():
            used = sum(
                int(q.findtext("slots_used", "0")) for q in instances if q.findtext("name", "").endswith(f"@{host}")
            )
            self.cell.report_load(host, 0.05 + used * 0.96, cores, gb, used_gb=1.5 + 0.7 * gb * used / cores)
        self.due = max(self.due + INTERVAL_S, time.monotonic() + 3)
        time.sleep(self.due - time.monotonic())
        self.scene.frame(note, settle=False)

    def tick_until_started(self, *jobs: str) -> None:
        while any(task.job in jobs and not task.queue for task in self.cell.tasks()):
            self.tick()

    def morning(self) -> None:
        cell = self.cell
        self.tick("idle cluster")
        for step in range(1, 42):
            note = "routine work"
            self.arrivals(3 if step in (4, 5, 20, 21, 32) else self.random.choice((1, 1, 2)))
            if step == 14:
                note = "the prolog starts to fail on cn03"
                cell.write(f"{SGE_ROOT}/site/scratch-full-cn03", "")
            elif step == 23:
                note = "cn03 mended and its error cleared"
                cell.path(f"{SGE_ROOT}/site/scratch-full-cn03").unlink()
                cell.run("qmod", "-cq", "*@cn03")
            elif step == 38:
                note = "cn04 disabled for maintenance"
                cell.admin("qmod", "-d", "*@cn04")
            self.tick(note)
        self.tick_until_started(*self.routine)


@catalogue.add(nodes=tuple(HOSTS), users=tuple(PROJECTS))
def busy_day(scene: Scene) -> None:
    """Eight users in four projects share six hosts under a share tree; each wait in the last frame was confirmed afterwards by its fix."""
    cell, day = scene.cell, Day(scene)
    day.configure()
    day.morning()

    ensemble = day.submit("chen", "wrf_ensemble", "-q long.q -pe mpi 16 -l h_rt=96:00:00")
    assembly = day.submit("bjorn", "hifiasm_wheat", "-q bigmem.q -l h_rt=60:00:00,h_vmem=200G")
    training = [day.submit("hiro", f"train_vit_{n}", "-q gpu.q -l h_rt=40:00:00,h_vmem=24G,gpu=2") for n in "ab"]
    licensed = [day.submit("elif", f"comsol_cell_{n}", "-q long.q -l h_rt=30:00:00,h_vmem=4G,comsol=1") for n in "ab"]
    mistake = day.submit("farid", "lammps_wrong_input", "-q short.q -l h_rt=2:00:00")
    day.tick("long jobs submitted")
    day.tick_until_started(ensemble, assembly, mistake, *training, *licensed)
    calls = day.submit("amara", "gatk_haplotype", "-q short.q -t 1-48 -l h_rt=4:00:00")
    joint = day.submit("bjorn", "joint_genotype", f"-q long.q -hold_jid {calls} -l h_rt=12:00:00")
    day.tick("a large array and its successor submitted")
    cell.admin("qdel", mistake, user="farid")
    finetune = day.submit("greta", "finetune_seg", "-q gpu.q -l h_rt=6:00:00,h_vmem=12G,gpu=1")
    third = day.submit("elif", "comsol_cell_c", "-q long.q -l h_rt=30:00:00,h_vmem=4G,comsol=1")
    day.tick("more work for the GPUs and the licences")
    downloads = day.submit("divya", "fetch_cmip6", "-q short.q -t 1-12 -tc 2 -l h_rt=3:00:00")
    broken = day.submit("greta", "make_thumbnails", "-q short.q -wd /home/greta/datasets/v3 -l h_rt=1:00:00")
    day.tick("a throttled array, and a job with a wrong directory")
    large = day.submit("divya", "eof_analysis", "-q bigmem.q -l h_rt=8:00:00,h_vmem=120G")
    huge = day.submit("bjorn", "pangenome_graph", "-l h_rt=48:00:00,h_vmem=512G")
    day.tick("two jobs for much memory")
    wide = day.submit("farid", "vasp_relax", "-q long.q -pe mpi 18 -l h_rt=72:00:00")
    pinned = day.submit("farid", "collect_scratch", "-l h_rt=0:30:00,hostname=cn04")
    day.tick("a wide job, and one for the disabled host")
    while len(scene.frames) < FRAMES - 4:
        day.serial += 1
        day.routine.append(day.submit("hiro", f"extract_frames_{day.serial}", "-q short.q -l h_rt=1:00:00", "sleep 15"))
        day.tick()
    while len(scene.frames) < FRAMES - 1 or any(task.job in day.routine for task in cell.tasks()):
        day.tick()
    day.tick("end of the day")

    for job, mishap in day.mishaps.items():
        scene.ended(job, mishap.state, mishap.cause, mishap.codes)
    scene.ended(mistake, "killed", "killed", (100, 137))
    for job in (ensemble, assembly, *training, f"{calls}.1"):
        scene.healthy(job)
    quota = {"rule": "per_user/1", "limit_slots": 20, "used_slots": 20}
    remedies = (
        (
            scene.waits(broken, "launch-failure", "Eqw", failed_code=28),
            f"qalter -wd /home/greta {broken}; qmod -cj {broken}",
        ),
        (
            scene.waits(third, "no-node-fits", holders=licensed, resource="comsol"),
            "qconf -mattr exechost complex_values comsol=3 global",
        ),
        (
            scene.waits(
                f"{downloads}.3",
                "app-count-limit",
                holders=[f"{downloads}.1", f"{downloads}.2"],
                rule="-tc",
                limit_jobs=2,
            ),
            f"qalter -tc 3 {downloads}",
        ),
        (
            scene.claim(
                f"{calls}.21", ["qw"], "waiting", "user-limit", [], [f"{calls}.{n}" for n in range(1, 21)], **quota
            ),
            "qconf -mattr resource_quota limit slots=21 per_user/1",
        ),
        (scene.waits(joint, "held", "hqw", holders=[calls], hold="dependency"), f"qalter -hold_jid 1 {joint}"),
        (
            scene.waits(finetune, "no-node-fits", also=["cluster-full"], holders=training, resource="gpu"),
            f"qdel {training[0]}",
        ),
        (
            scene.waits(
                large,
                "cluster-full",
                also=["no-node-fits"],
                holders=[assembly],
                resource="h_vmem",
                requested_memory_mb=122880,
            ),
            f"qdel {assembly}",
        ),
        (
            scene.waits(huge, "never-fits", resource="h_vmem", requested_memory_mb=524288, maximum_memory_mb=262144),
            f"qalter -l h_rt=48:00:00,h_vmem=128G {huge}",
        ),
        (
            scene.waits(
                wide, "cluster-full", also=["node-unavailable"], parallel_environment="mpi", requested_slots=18
            ),
            f"qdel {ensemble}",
        ),
        (scene.waits(pinned, "node-unavailable", host="cn04", queue_state="d"), "qmod -e '*@cn04'"),
    )
    for wait, command in remedies:
        with scene.remedy(wait):
            cell.run("sh", "-c", command)

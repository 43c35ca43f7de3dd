"""A full Grid Engine cell that moves on step by step. Its answers are those of a recorded one, multiplied.

One queue spans all hosts, and each of the others has ten. A quota caps each user's slots.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import NamedTuple

from scheduler_insight.schedulers.gridengine.qmaster import DETAILS, LISTING
from scheduler_insight.sources.base import Output

from .workload import FEWEST_USERS, NODES, QUEUES, TURNOVER, USERS, Users, host_name, recorded

JOBS, SLOTS, MEMORY_GB, EVERYWHERE = 50_000, 16, 64, "short.q"
PROGRAMS = ("bwa_mem", "gatk", "blastp", "wrf", "lammps", "train")
UNCHANGED = ("qconf -sc", "qconf -sconf", "qconf -sstree", "qstat -help", "qrstat -xml -u *")


class Habit(NamedTuple):
    program: str
    # Empty for any.
    queue: str
    slots: int
    gb: int
    hours: int


@dataclass(eq=False)
class Job:
    number: int
    user: str
    habit: Habit
    submitted: datetime
    # Of an array: its first task, and while it waits its last.
    task: int = 0
    last_task: int = 0
    after: int = 0
    host: str = ""
    queue: str = ""
    started: datetime | None = None


def element(text, tag, containing=""):
    return next(found for found in re.findall(rf"(?s) *<{tag}[ >].*?</{tag}>\n", text) if containing in found)


def with_blanks(text, **tags):
    """A format string, with a blank in place of what each of these tags holds."""
    for tag, blank in tags.items():
        text = re.sub(rf"(?<=<{tag}>)[^<]*", blank, text)
    return text


class Cell:
    def __init__(self, scale, now):
        self.hosts = [host_name(number) for number in range(round(NODES * scale))]
        owned = [f"group{number:03}.q" for number in range(max(round(QUEUES * scale) - 1, 1))]
        self.queues = {EVERYWHERE: self.hosts} | {q: self.hosts[n * 10 : n * 10 + 10] for n, q in enumerate(owned)}
        self.size, self.quota = round(JOBS * scale), round(len(self.hosts) * SLOTS / max(USERS * scale, 10) ** 0.6)

        def habit(random):
            queue = random.choices((EVERYWHERE, random.choice(owned), ""), (70, 20, 10))[0]
            slots = random.choices((1, 2, 4, 8, 16), (74, 10, 9, 5, 2))[0]
            gb = random.choice((1, 2, 2, 3, 4, 4) + (6, 8) * (slots < 16))
            return Habit(random.choice(PROGRAMS), queue, slots, gb, random.choice((1, 2, 4, 12, 24, 48)))

        self._users = Users(max(round(USERS * scale), FEWEST_USERS), habit)
        self._random, self._number, self.now = self._users.random, 5_000_000, now - timedelta(minutes=30)
        self._slots, self._gb, self._of_user = Counter(), Counter(), Counter()
        self.running, self.waiting, self.accounting = [], [], ""
        self._learn(recorded("gridengine/8.1.9"))
        for _ in range(6):
            self._submit()
            self._start(self.size)
        self._submit()
        # Each task that has started is one more than was submitted.
        del self.waiting[self.size - len(self.running) :]

    def step(self, now):
        self.now, count = now, round(self.size * TURNOVER)
        self._random.shuffle(self.running)
        for job in self.running[:count]:
            self._book(job, -1)
            self.accounting += self._record(job)
        del self.running[:count]
        self._start(2 * count)
        self._submit()

    def _submit(self):
        while len(self.running) + len(self.waiting) < self.size:
            self._number += 1
            job, kind = Job(self._number, *self._users.draw(), self.now), self._random.random()
            if kind < 0.1:
                job.task, job.last_task = 1, self._random.randint(4, 20)
            elif kind < 0.12 and self.waiting:
                job.after = self.waiting[-1].number
            self.waiting.append(job)

    def _start(self, most):
        live = {job.number for job in (*self.running, *self.waiting)}
        roomy = {queue: [host for host in hosts if self._slots[host] < SLOTS] for queue, hosts in self.queues.items()}
        left, refused = [], set()
        for job in self.waiting:
            job.after *= job.after in live
            habit, queue = job.habit, job.habit.queue or EVERYWHERE
            while (
                most and not job.after and habit not in refused and self._of_user[job.user] + habit.slots <= self.quota
            ):
                if not (host := next((host for host in roomy[queue] if self._has_room(host, habit)), None)):
                    refused.add(habit)
                    continue
                self.running.append(replace(job, host=host, queue=queue, started=self.now))
                self._book(self.running[-1], 1)
                if self._slots[host] == SLOTS or self._gb[host] == MEMORY_GB:
                    roomy[queue].remove(host)
                most, job.task = most - 1, job.task + 1
                if job.task > job.last_task:
                    break
            else:
                left.append(job)
        self.waiting = left

    def _has_room(self, host, habit):
        return self._slots[host] + habit.slots <= SLOTS and self._gb[host] + habit.slots * habit.gb <= MEMORY_GB

    def _book(self, job, times):
        self._slots[job.host] += times * job.habit.slots
        self._gb[job.host] += times * job.habit.slots * job.habit.gb
        self._of_user[job.user] += times * job.habit.slots

    def _learn(self, frames):
        self._said = {command: output.stdout for command, output in frames[len(frames) // 2].commands.items()}
        listings = "".join(frame.commands[" ".join(LISTING)].stdout for frame in frames[:30:5])
        asked = re.compile(r" *<(tasks|slots|hard_req\w+|def_hard_request|\w+_pe|predecessor\w+)[ >].*\n")
        blanks = {
            **{"JB_job_number": "{job.number}", "JB_name": "{name}", "full_job_name": "{name}", "state": "{state}"},
            **{"JB_owner": "{job.user}", "JB_project": "{project}", "JAT_prio": "{priority:.5f}"},
            **{"cpu_usage": "{used:.5f}", "mem_usage": "{used:.5f}", "tickets": "{used:.0f}"},
            **dict.fromkeys(("JB_submission_time", "JAT_start_time"), "{since:%Y-%m-%dT%H:%M:%S}"),
        }
        self._listed = {
            state: asked.sub("", with_blanks(element(listings, "job_list", state), **blanks)).replace(
                "<binding>", "{asked}<binding>"
            )
            for state in ("running", "pending")
        }
        instance = re.sub(r"(?s) *<job_list.*</job_list>\n", "", element(listings, "Queue-List", "short.q@cn01"))
        instance = with_blanks(instance, name="{queue}@{host}", slots_used="{used}")
        instance = instance.replace(" </Queue-List>", "{jobs} </Queue-List>").replace("short.q", "{queue}")
        self._instance = self._with_room(instance.replace("4:00:00", "48:00:00"))
        self._host = self._with_room(element(self._said["qhost -xml -F -q"], "host", "cn01"))
        details = self._said[" ".join(DETAILS)]
        head, job, tail = re.fullmatch(
            r"(?s)(.*?<djob_info>\n)(.*?\n    </element>\n).*(  </djob_info>.*)", details
        ).groups()
        job = with_blanks(job, JB_job_number="{job.number}", JB_submission_time="{submitted}", JB_owner="{job.user}")
        tasks = element(job, "JB_ja_tasks")
        self._task = with_blanks(element(tasks, "ulong_sublist"), JAT_task_number="{task}", UA_value="{used:.6f}")
        self._details = head, job.replace(tasks, "{tasks}"), tail

    @staticmethod
    def _with_room(text):
        for name, blank in (("slots", "{slots}"), ("h_vmem", "{gb}.000G"), ("np_load_avg", "{load:.6f}")):
            text = re.sub(rf"""(name=["']{name}["'] \w+=["'])[qh](\w["']>)[^<]*""", rf"\1h\g<2>{blank}", text)
        return text.replace("cn01", "{host}")

    def _room(self, host):
        load = self._slots[host] / SLOTS * self._random.uniform(0.8, 1)
        return {"host": host, "slots": SLOTS - self._slots[host], "gb": MEMORY_GB - self._gb[host], "load": load}

    def _entry(self, job):
        habit, since = job.habit, job.started or job.submitted
        request = '<hard_request name="{}" resource_contribution="0.000000">{}</hard_request>'
        tasks = job.task if job.host or job.task == job.last_task else f"{job.task}-{job.last_task}:1"
        lines = [
            f"<slots>{habit.slots}</slots>",
            *[f"<tasks>{tasks}</tasks>"] * bool(job.last_task),
            *[f'<{pe} name="smp">{habit.slots}</{pe}>' for pe in ("requested_pe", "granted_pe")[: 1 + bool(job.host)]]
            * (habit.slots > 1),
            request.format("h_rt", habit.hours * 3600),
            request.format("h_vmem", f"{habit.gb}G"),
            *[f"<hard_req_queue>{habit.queue}</hard_req_queue>"] * bool(habit.queue),
            *[f"<predecessor_jobs>{job.after}</predecessor_jobs>"] * bool(job.after),
        ]
        age = (self.now - since).total_seconds()
        return self._listed["running" if job.host else "pending"].format(
            job=job,
            name=f"{habit.program}_{job.number % 1000}",
            state="r" if job.host else "hqw" if job.after else "qw",
            project=f"project{int(job.user[4:]) % 40:02}",
            priority=0.5 + age / 1e5,
            used=age * habit.slots,
            since=since,
            asked="".join(f"{line}\n        " for line in lines),
        )

    def _record(self, job):
        habit, seconds = job.habit, (self.now - job.started).total_seconds()
        failed, status = self._random.choices(((0, 0), (0, 1), (100, 137)), (90, 7, 3))[0]
        cpu, peak = seconds * self._random.random(), self._random.randrange(2**30)
        times = ":".join(str(int(at.timestamp())) for at in (job.submitted, job.started, self.now))
        return (
            f"{job.queue}:{job.host}:users:{job.user}:{habit.program}_{job.number % 1000}:{job.number}:sge:0:{times}:"
            f"{failed}:{status}:{seconds:.0f}:{'0:' * 17}project{int(job.user[4:]) % 40:02}:defaultdepartment:NONE:"
            f"{habit.slots}:{job.task}:{cpu:.6f}:0:0:-u {job.user} "
            f"-l h_rt={habit.hours * 3600},h_vmem={habit.gb}G:0.000000:NONE:{peak}.000000:0:0\n"
        )

    def outputs(self):
        """By command line."""
        said = {command: self._said[command] for command in UNCHANGED} | self._configuration()
        said |= {f"qstat -xml -s {held} -u *": self._said["qstat -xml -s hu -u *"] for held in ("hu", "ho", "hs")}
        said |= {" ".join(LISTING): self._listing(), " ".join(DETAILS): self._all_details()}
        hosts = "".join(self._host.format(**self._room(host)) for host in self.hosts)
        said["qhost -xml -F -q"] = f"<?xml version='1.0'?>\n<qhost>\n{hosts}</qhost>\n"
        return {command: Output(0, text) for command, text in said.items()}

    def _listing(self):
        placed = defaultdict(list)
        for job in self.running:
            placed[job.queue, job.host].append(job)
        instances = "".join(
            self._instance.format(
                queue=queue,
                used=sum(job.habit.slots for job in placed[queue, host]),
                jobs="".join(map(self._entry, placed[queue, host])),
                **self._room(host),
            )
            for queue, hosts in self.queues.items()
            for host in hosts
        )
        waiting = "".join(map(self._entry, self.waiting))
        return f"<job_info>\n<queue_info>\n{instances}</queue_info>\n<job_info>\n{waiting}</job_info>\n</job_info>\n"

    def _all_details(self):
        head, template, tail = self._details
        tasks = defaultdict(str)
        for job in self.running:
            tasks[job.number] += self._task.format(task=job.task or 1, used=(self.now - job.started).total_seconds())
        jobs = (
            template.format(
                job=job,
                submitted=int(job.submitted.timestamp()),
                tasks=f"      <JB_ja_tasks>\n{tasks[number]}      </JB_ja_tasks>\n" if number in tasks else "",
            )
            for number, job in {job.number: job for job in (*self.running, *self.waiting)}.items()
        )
        return "".join([head, *jobs, tail])

    def host_settings(self):
        """What `qconf -se` prints, by host."""
        each = self._said["qconf -se cn01"]
        return {"global": self._said["qconf -se global"]} | {host: each.replace("cn01", host) for host in self.hosts}

    def _configuration(self):
        said, queue = self._said, self._said["qconf -sq short.q"].replace("4:00:00", "48:00:00")
        instance = re.sub(r"hostlist .*", "hostname              cn01", queue)
        found = {
            "qconf -ssconf": re.sub(r"(schedd_job_info +)true", r"\1false", said["qconf -ssconf"]),
            "qconf -srqs": re.sub(r"queues .*", f"to slots={self.quota}", said["qconf -srqs"]),
            "qconf -sq *": "".join(queue.replace("short.q", name) for name in self.queues),
            "qconf -sq *@*": "".join(
                instance.replace("short.q", name).replace("cn01", host)
                for name, hosts in self.queues.items()
                for host in hosts
            ),
            "qconf -sel": "\n".join(self.hosts),
            " -se ".join(["qconf", *self.host_settings()]): "".join(self.host_settings().values()),
        }
        for listing, showing in (("-spl", "-sp"), ("-sul", "-su"), ("-shgrpl", "-shgrp"), ("-sprjl", "-sprj")):
            shown = " ".join(["qconf", *(f"{showing} {name}" for name in said[f"qconf {listing}"].split())])
            found |= {command: said[command] for command in (f"qconf {listing}", shown)}
        environments = next(command for command in found if command.startswith("qconf -sp "))
        text = re.sub(r"(?m)^(slots +)\d+", rf"\g<1>{len(self.hosts) * SLOTS}", found[environments])
        return found | {environments: text}

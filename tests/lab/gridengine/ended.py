"""Jobs that ended, failed to launch, or were refused."""

from __future__ import annotations

from cell import NODES, SGE_ROOT, LabError, until
from scene import RUNNING, Catalogue, Scene

catalogue = Catalogue()
scenario = catalogue.add()

GATE = "until [ -e go ]; do sleep 1; done"
FAILS = "#!/bin/sh\nexit 1\n"
FAILS_ON_NODE01 = '#!/bin/sh\n[ "$(uname -n)" != node01 ]\n'


def hog(mb: int) -> str:
    """A command that takes about `mb` of memory and keeps it."""
    return f"perl -e 'vec($block, {mb} * 2**20, 8) = 1; sleep 3600'"


def idle(scene: Scene, **settings: object) -> None:
    """One queue whose hosts are tried in order, so that the first job goes to node01."""
    scene.cell.scheduler(queue_sort_method="seqno")
    scene.cell.queue("all.q", **{"slots": 4, "seq_no": "0,[node02=1],[node03=2]", **settings})
    scene.config |= settings
    scene.frame("idle cluster")


def started(scene: Scene, name: str, options: str = "", script: str = "sleep 3600") -> str:
    """Start a job of alice's that runs `script` only after `release`, and take a frame."""
    job = scene.start("alice", name, options, f"{GATE}\n{script}")
    scene.frame("job running")
    scene.healthy(job)
    return job


def release(scene: Scene) -> None:
    scene.cell.write("/home/alice/go", "")


def run_to_end(scene: Scene, name: str, options: str, script: str) -> str:
    job = started(scene, name, options, script)
    release(scene)
    scene.finish(job, timeout_s=180)
    scene.frame("job ended")
    return job


def lose(scene: Scene, node: str) -> None:
    scene.cell.power_off(node)
    until(lambda: "u" in scene.cell.queue_state(f"*@{node}"), f"{node} is unknown")


@scenario
def success(scene: Scene) -> None:
    """A job runs and exits with 0."""
    idle(scene)
    scene.ended(run_to_end(scene, "align", "", "exit 0"), "succeeded", "succeeded", (0, 0))


@scenario
def exit_code(scene: Scene) -> None:
    """One script exits with 3; another calls a program that does not exist."""
    idle(scene)
    other = scene.start("alice", "plot", script=f"{GATE}\nplot-results")
    job = started(scene, "align", "", "exit 3")
    release(scene)
    scene.finish(job, other)
    scene.frame("both ended")
    scene.ended(job, "failed", "application-error", (0, 3))
    scene.ended(other, "failed", "application-error", (0, 127))


@scenario
def qdel(scene: Scene) -> None:
    """The owner deletes a running job that is far from its limits; at the default log level nothing names the deletion."""
    idle(scene)
    job = started(scene, "align", "-l h_rt=2:00:00,h_vmem=2G")
    scene.cell.admin("qdel", job, user="alice")
    scene.finish(job)
    scene.frame("job deleted")
    scene.ended(job, "killed", "killed", (100, 137), signal=9)


@scenario
def qdel_logged(scene: Scene) -> None:
    """With loglevel log_info and the job log on, a manager deletes a running job and its owner a pending one."""
    scene.config |= {
        "loglevel": "log_info",
        "reporting_params": "accounting=true reporting=true flush_time=00:00:01 joblog=true sharelog=00:00:00",
    }
    scene.cell.configure(loglevel="log_info", reporting_params=scene.config["reporting_params"])
    idle(scene)
    pending = scene.cell.submit("bob", "publish", "-h")
    job = started(scene, "align")
    scene.cell.admin("qdel", job)
    scene.cell.admin("qdel", pending, user="bob")
    scene.finish(job)
    scene.frame("both deleted")
    scene.ended(job, "killed", "killed", (100, 137), signal=9, deleted_by="root")
    scene.claim(pending, [""], "killed", "killed", ["vanished"], deleted_by="bob")


@scenario
def deleted_while_pending(scene: Scene) -> None:
    """The owner deletes a job that never started, which leaves no accounting record."""
    idle(scene)
    job = scene.cell.submit("alice", "publish", "-h")
    scene.frame("job on hold")
    scene.waits(job, "held", "hqw", hold="user")
    scene.cell.admin("qdel", job, user="alice")
    scene.frame("job deleted")
    if scene.cell.records(job):
        raise LabError("the pending job was accounted for")
    scene.claim(job, [""], "unknown", "vanished", ["killed"])


@scenario
def wallclock_limit(scene: Scene) -> None:
    """A job outlives the 30 seconds of h_rt that it asked for."""
    idle(scene)
    job = run_to_end(scene, "anneal", "-l h_rt=30", "sleep 3600")
    wallclock_s = scene.record(job, (37, 137)).wallclock_s
    scene.ended(
        job, "failed", "time-limit", (37, 137), resource="h_rt", requested_runtime_s=30, wallclock_s=wallclock_s
    )


@scenario
def queue_wallclock_limit(scene: Scene) -> None:
    """A job that asked for nothing outlives the queue's h_rt of 30 seconds."""
    idle(scene, h_rt="00:00:30")
    job = run_to_end(scene, "anneal", "", "sleep 3600")
    wallclock_s = scene.record(job, (37, 137)).wallclock_s
    scene.ended(job, "failed", "time-limit", (37, 137), resource="h_rt", maximum_runtime_s=30, wallclock_s=wallclock_s)


@scenario
def soft_wallclock_limit(scene: Scene) -> None:
    """A job does not catch the SIGUSR1 that it gets after its s_rt of 30 seconds."""
    idle(scene)
    job = run_to_end(scene, "anneal", "-l s_rt=30,h_rt=600", "sleep 3600")
    scene.ended(job, "failed", "time-limit", (100, 138), resource="s_rt", requested_runtime_s=30, signal=10)


@scenario
def cpu_limit(scene: Scene) -> None:
    """Three busy processes of one job together pass its h_cpu of 4 seconds."""
    idle(scene)
    job = run_to_end(
        scene, "spin", "-l h_cpu=4,h_rt=1:00:00", "for n in 1 2 3; do (while :; do :; done) & done; sleep 3600"
    )
    scene.ended(job, "failed", "time-limit", (37, 137), resource="h_cpu", requested_cpu_s=4)


@scenario
def memory_limit(scene: Scene) -> None:
    """Three processes of 120 MB each pass the job's h_vmem of 256 MB together, and the execd kills the job."""
    idle(scene)
    job = run_to_end(scene, "assemble", "-l h_vmem=256M,h_rt=1:00:00", f"for n in 1 2 3; do {hog(120)} & done; wait")
    scene.ended(job, "failed", "memory-limit", (37, 137), resource="h_vmem", limit_memory_mb=256)


@scenario
def memory_allocation_refused(scene: Scene) -> None:
    """A process at 200 of its 256 MB of h_vmem asks for 200 more, is refused, and exits by itself."""
    idle(scene)
    script = "perl -e 'vec($a, 200 * 2**20, 8) = 1; sleep 6; vec($b, 200 * 2**20, 8) = 1'"
    job = run_to_end(scene, "assemble", "-l h_vmem=256M", script)
    scene.ended(job, "failed", "memory-limit", (0, 1), ["application-error"], limit_memory_mb=256)


@scenario
def file_size_limit(scene: Scene) -> None:
    """A job writes past its h_fsize of 1 MB and gets SIGXFSZ."""
    idle(scene)
    job = run_to_end(scene, "dump", "-l h_fsize=1M", "head -c 4M /dev/zero >dump.bin")
    scene.ended(job, "failed", "disk-limit", (0, 153), resource="h_fsize", signal=25)


@scenario
def signals(scene: Scene) -> None:
    """A job's program crashes with SIGSEGV, once under its script and once in its place; a third job gets SIGTERM from outside."""
    idle(scene)
    crash = "perl -e 'kill SEGV => $$'"
    child = scene.start("alice", "solve", script=f"{GATE}\n{crash}")
    direct = scene.start("alice", "solve_exec", script=f"{GATE}\nexec {crash}")
    stopped = scene.start("bob", "serve", script="echo $$ >pid\nexec sleep 3600")
    scene.frame("three jobs running")
    release(scene)
    scene.cell.admin("sh", "-c", "kill -TERM $(cat pid)", user="bob", host="node01")
    scene.finish(child, direct, stopped)
    scene.frame("all ended")
    scene.ended(child, "failed", "application-error", (0, 139), signal=11)
    scene.ended(direct, "failed", "application-error", (100, 139), ["killed"], signal=11)
    scene.ended(stopped, "killed", "killed", (100, 143), signal=15)


def launch_error(scene: Scene, options: str, failed: int, remedy: str, did: str) -> None:
    idle(scene)
    job = scene.cell.submit("alice", "align", options)
    scene.accounted(job)
    scene.frame("job in error state")
    scene.record(job, (failed, 0))
    wait = scene.waits(job, "launch-failure", "Eqw", failed_code=failed)
    with scene.fix(wait, f"{did} and cleared the error", remedy.split()[0], "qmod -cj"):
        scene.cell.admin("qalter", *remedy.split(), job)
        scene.cell.clear_error(job)


@scenario
def bad_working_directory(scene: Scene) -> None:
    """The job's working directory does not exist."""
    launch_error(scene, "-wd /home/alice/run-42", 28, "-wd /home/alice", "changed the working directory")


@scenario
def bad_shell(scene: Scene) -> None:
    """The shell that the job asks for does not exist."""
    launch_error(scene, "-S /opt/local/bin/zsh", 27, "-S /bin/sh", "changed the shell")


@scenario
def bad_output_file(scene: Scene) -> None:
    """The job's output file lies in another user's home."""
    launch_error(scene, "-o /home/bob/align.out", 26, "-o /home/alice/align.out", "changed the output path")


@scenario
def error_job_deleted(scene: Scene) -> None:
    """A job goes into Eqw over its working directory, and its owner deletes it."""
    idle(scene)
    job = scene.cell.submit("alice", "align", "-wd /home/alice/run-42")
    scene.accounted(job)
    scene.frame("job in error state")
    scene.waits(job, "launch-failure", "Eqw", failed_code=28)
    scene.cell.admin("qdel", job, user="alice")
    scene.frame("job deleted")
    scene.ended(job, "failed", "launch-failure", (28, 0))


def fails_everywhere(scene: Scene, options: str, failed: int) -> str:
    job = scene.cell.submit("alice", "align", options)
    scene.accounted(job, 3)
    scene.frame("the job has put every queue instance in error")
    scene.record(job, (failed, 0))
    return job


@scenario
def prolog_failure(scene: Scene) -> None:
    """The queue's prolog exits with 1 on every host; the job goes from host to host and puts each instance in error."""
    prolog = scene.cell.write(f"{SGE_ROOT}/site/prolog", FAILS)
    idle(scene, prolog=prolog)
    job = fails_everywhere(scene, "", 8)
    wait = scene.waits(job, "node-unavailable", also=["launch-failure"], failed_code=8, attempts=3, queue_state="E")
    with scene.no_help(wait, "cleared the error without mending the prolog", "qmod -cq"):
        scene.cell.admin("qmod", "-cq", "all.q")
        scene.accounted(job, 6)
    with scene.fix(wait, "mended the prolog and cleared the error", "prolog", "qmod -cq"):
        scene.cell.write(prolog, "#!/bin/sh\n")
        scene.cell.admin("qmod", "-cq", "all.q")


@scenario
def pe_start_failure(scene: Scene) -> None:
    """The parallel environment's start procedure exits with 1 on every host."""
    start = scene.cell.write(f"{SGE_ROOT}/site/start-mpi", FAILS)
    scene.cell.parallel_environment("mpi", start_proc_args=start)
    idle(scene, pe_list="mpi")
    job = fails_everywhere(scene, "-pe mpi 2", 10)
    wait = scene.waits(job, "node-unavailable", also=["launch-failure"], failed_code=10, attempts=3, queue_state="E")
    with scene.fix(wait, "mended the start procedure and cleared the error", "start_proc_args", "qmod -cq"):
        scene.cell.write(start, "#!/bin/sh\n")
        scene.cell.admin("qmod", "-cq", "all.q")


@scenario
def epilog_failure(scene: Scene) -> None:
    """The program succeeds but the epilog fails on node01; the instance goes into error and the job runs a second time."""
    idle(scene, epilog=scene.cell.write(f"{SGE_ROOT}/site/epilog", FAILS_ON_NODE01))
    job = started(scene, "align", "", "rm go")
    release(scene)
    scene.accounted(job)
    scene.reach(job, *RUNNING)
    scene.frame("epilog failed, job running again elsewhere")
    scene.record(job, (15, 0))
    scene.claim(job, RUNNING, "running", "none", failed_code=15, attempts=2)
    release(scene)
    scene.finish(job)
    scene.frame("second run ended")
    scene.ended(job, "succeeded", "succeeded", (0, 0), attempts=2)


@scenario
def pe_stop_failure(scene: Scene) -> None:
    """The program succeeds but the parallel environment's stop procedure exits with 1."""
    scene.cell.parallel_environment("mpi", stop_proc_args=scene.cell.write(f"{SGE_ROOT}/site/stop-mpi", FAILS))
    idle(scene, pe_list="mpi")
    scene.ended(run_to_end(scene, "solve", "-pe mpi 2", "exit 0"), "failed", "other", (13, 0))


@scenario
def exit_99(scene: Scene) -> None:
    """A job exits with 99, is rescheduled, and succeeds the second time."""
    idle(scene)
    job = started(scene, "retry", "", 'rm go\n[ "$RESTARTED" = 0 ] && exit 99\nexit 0')
    release(scene)
    scene.accounted(job)
    scene.reach(job, "Rr")
    scene.frame("job running again")
    scene.record(job, (25, 99))
    scene.claim(job, ["Rr"], "running", "none", failed_code=25, attempts=2)
    release(scene)
    scene.finish(job)
    scene.frame("second run ended")
    scene.ended(job, "succeeded", "succeeded", (0, 0), attempts=2)


@scenario
def exit_100(scene: Scene) -> None:
    """A job exits with 100, which puts it in error state and keeps its successor on hold."""
    idle(scene)
    job = started(scene, "check", "", "exit 100")
    successor = scene.cell.submit("alice", "publish", f"-hold_jid {job}")
    release(scene)
    scene.accounted(job)
    scene.frame("job in error state")
    scene.record(job, (30, 100))
    scene.waits(job, "application-error", "Eqw", failed_code=30, exit_code=100)
    wait = scene.waits(successor, "held", "hqw", holders=[job], hold="dependency")
    with scene.fix(wait, "deleted the job in error", "qdel"):
        scene.delete(job)
    scene.ended(job, "failed", "application-error", (30, 100))


@scenario
def host_lost(scene: Scene) -> None:
    """A host is switched off under a job, which qstat goes on showing as running until the host is back."""
    scene.cell.configure(max_unheard="00:00:15")
    idle(scene)
    job = started(scene, "align")
    lose(scene, "node01")
    scene.frame("node01 off and unknown")
    scene.claim(job, ["r"], "running", "node-lost", host="node01", queue_state="au")
    scene.cell.power_on("node01")
    scene.finish(job, timeout_s=180)
    scene.frame("node01 back")
    scene.ended(job, "failed", "node-lost", (19, 0), host="node01")


@scenario
def host_lost_rescheduled(scene: Scene) -> None:
    """A host is switched off under a rerunnable job, and reschedule_unknown moves the job to another."""
    scene.cell.configure(max_unheard="00:00:15", reschedule_unknown="00:00:05")
    scene.config["reschedule_unknown"] = "00:00:05"
    idle(scene)
    job = started(scene, "align", "-r y")
    lose(scene, "node01")
    scene.reach(job, "Rr", timeout_s=240)
    scene.frame("job running again elsewhere")
    scene.record(job, (25, 0))
    scene.claim(job, ["Rr"], "running", "none", failed_code=25, attempts=2)


@scenario
def host_lost_forced_delete(scene: Scene) -> None:
    """A host is switched off under a job; qdel leaves the job in dr, and qdel -f removes it with a record that reads like success."""
    scene.cell.configure(max_unheard="00:00:15")
    idle(scene)
    job = started(scene, "align")
    lose(scene, "node01")
    scene.cell.admin("qdel", job, user="alice")
    scene.frame("node01 off, job registered for deletion")
    scene.claim(job, ["dr"], "running", "node-lost", ["killed"], host="node01", queue_state="au")
    scene.cell.admin("qdel", "-f", job)
    scene.frame("deletion forced")
    scene.ended(job, "killed", "node-lost", (0, 0), ["killed"], host="node01")


@scenario
def qmaster_enforced_limit(scene: Scene) -> None:
    """A host is switched off under a job, and the qmaster itself ends the job once its h_rt has passed, with a record that reads like success."""
    scene.config["qmaster_params"] = "ENABLE_ENFORCE_MASTER_LIMIT=true"
    scene.cell.configure(max_unheard="00:00:15", qmaster_params=scene.config["qmaster_params"])
    scene.cell.scheduler(params="DURATION_OFFSET=5")
    idle(scene)
    job = started(scene, "anneal", "-l h_rt=45")
    lose(scene, "node01")
    scene.finish(job, timeout_s=240)
    scene.frame("the qmaster has ended the job")
    scene.ended(job, "failed", "node-lost", (0, 0), ["time-limit"], host="node01", requested_runtime_s=45)


@scenario
def array_mixed(scene: Scene) -> None:
    """Of six array tasks three succeed, one exits with 2, one passes h_vmem and one is deleted."""
    idle(scene)
    script = f"case $SGE_TASK_ID in\n2) exit 2;;\n4) {hog(150)} & {hog(150)};;\n6) sleep 3600;;\nesac"
    job = scene.start("alice", "sweep", "-t 1-6 -l h_vmem=256M", f"{GATE}\n{script}")
    scene.frame("six tasks running")
    release(scene)
    scene.finish(*(f"{job}.{n}" for n in range(1, 6)))
    scene.frame("five tasks ended")
    scene.healthy(f"{job}.6")
    scene.cell.admin("qdel", f"{job}.6", user="alice")
    scene.finish(f"{job}.6")
    scene.frame("last task deleted")
    for task in (1, 3, 5):
        scene.ended(f"{job}.{task}", "succeeded", "succeeded", (0, 0))
    scene.ended(f"{job}.2", "failed", "application-error", (0, 2))
    scene.ended(f"{job}.4", "failed", "memory-limit", (37, 137), resource="h_vmem", limit_memory_mb=256)
    scene.ended(f"{job}.6", "killed", "killed", (100, 137), signal=9)


@scenario
def parallel_records(scene: Scene) -> None:
    """A tightly integrated job on three hosts leaves one record for itself and one for each task; one task exits with 4, the job with 0."""
    scene.cell.parallel_environment("mpi", allocation_rule="2", control_slaves="TRUE", job_is_first_task="FALSE")
    idle(scene, pe_list="mpi")
    script = "\n".join(
        f"/usr/lib/gridengine/qrsh -inherit -nostdin node0{n} 'sleep 2; exit {code}' &"
        for n, code in ((1, 0), (2, 0), (3, 4))
    )
    job = run_to_end(scene, "solve", "-pe mpi 6", f"{script}\nwait")
    if sorted(record.exit_status for record in scene.cell.records(job)) != [0, 0, 0, 4]:
        raise LabError(f"expected four records: {scene.cell.records(job)}")
    scene.ended(job, "succeeded", "succeeded", (0, 0), requested_slots=6, attempts=1)


@scenario
def bad_host(scene: Scene) -> None:
    """A library is missing on node02, so every job there exits with 127 at once, whoever owns it; the same script succeeds elsewhere."""
    cell = scene.cell
    idle(scene, slots=1, seq_no=0)
    script = '[ "$(uname -n)" = node02 ] && exit 127\nsleep 8'
    jobs = [
        cell.submit(user, f"sample_{n}", script=script) for n in range(3) for user in ("alice", "bob", "carol", "dave")
    ]
    scene.frame("twelve jobs of four users submitted")
    scene.finish(*jobs)
    scene.frame("all ended")
    for job in jobs:
        if cell.records(job)[0].host == "node02":
            scene.ended(job, "failed", "application-error", (0, 127), host="node02")
        else:
            scene.ended(job, "succeeded", "succeeded", (0, 0))


@scenario
def between_frames(scene: Scene) -> None:
    """Two jobs are submitted, run and end between two frames; only the accounting file knows them."""
    idle(scene)
    good, bad = scene.cell.submit("alice", "quick", script="exit 0"), scene.cell.submit("bob", "typo", script="exit 2")
    scene.finish(good, bad)
    scene.frame("both ended")
    scene.ended(good, "succeeded", "succeeded", (0, 0))
    scene.ended(bad, "failed", "application-error", (0, 2))


@scenario
def accounting_late(scene: Scene) -> None:
    """The qmaster buffers accounting records, so a job is gone from qstat in one frame and accounted for only in the next."""
    scene.config["reporting_params"] = (
        "accounting=true reporting=false flush_time=00:01:00 joblog=false sharelog=00:00:00"
    )
    scene.cell.configure(reporting_params=scene.config["reporting_params"])
    idle(scene)
    job = started(scene, "align", "", "exit 3")
    release(scene)
    scene.reach(job, "")
    scene.frame("job gone, record not written yet", settle=False)
    if scene.cell.records(job):
        raise LabError("the record came too early")
    scene.accounted(job)
    scene.frame("record written")
    scene.ended(job, "failed", "application-error", (0, 3))


@scenario
def accounting_rotated(scene: Scene) -> None:
    """The accounting file is renamed to accounting.0 between two frames, with one record in it that no frame has shown yet."""
    cell = scene.cell
    idle(scene)
    first = cell.submit("alice", "first", script="exit 0")
    scene.finish(first)
    scene.frame("one record")
    scene.ended(first, "succeeded", "succeeded", (0, 0))
    unseen = cell.submit("bob", "second", script="exit 5")
    scene.finish(unseen)
    cell.accounting.rename(cell.accounting.with_name("accounting.0"))
    later = [cell.submit("carol", f"later_{n}", script="exit 0") for n in range(3)]
    scene.finish(*later)
    scene.frame("rotated; the new file is already longer than the old offset")
    scene.claim(unseen, [""], "failed", "application-error", failed_code=0, exit_code=5)
    for job in later:
        scene.ended(job, "succeeded", "succeeded", (0, 0))


@scenario
def suspended(scene: Scene) -> None:
    """A job in a subordinate queue is suspended when a job starts in the superior queue on its host."""
    cell = scene.cell
    cell.queue("spare.q", slots=2, hostlist="node01")
    cell.queue("owner.q", slots=2, hostlist="node01", subordinate_list="spare.q=1")
    scene.config["subordinate_list of owner.q"] = "spare.q=1"
    job = started(scene, "backfill", "-q spare.q")
    owner = scene.start("bob", "urgent", "-q owner.q")
    scene.reach(job, "S")
    scene.frame("job suspended")
    wait = scene.claim(job, ["S"], "running", "preempted", ["outranked"], [owner], queue="spare.q")
    with scene.fix(wait, "deleted the job in the superior queue", "qdel"):
        scene.delete(owner)


@scenario
def odd_names(scene: Scene) -> None:
    """Job names and environments with markup, accents, a control character and a byte that is not UTF-8."""
    cell = scene.cell
    idle(scene)
    script = cell.write("/home/alice/job.sh", f"#!/bin/sh\n{GATE}\n")

    def submit(*options: str) -> str:
        job = cell.admin("qsub", "-terse", *options, script, user="alice", env={}).strip()
        scene.reach(job, "r")
        return job

    jobs = [submit("-N", "<b>R&D"), submit("-N", "cv", "-v", "NOTE=résumé <b&c")]
    scene.frame("markup and accents")
    jobs.append(submit("-N", "prompt", "-v", "PS1=\x1b[1m$ ,CITY=M\udcfcnchen"))
    scene.frame("an escape character and a Latin-1 byte in an environment")
    for job in jobs:
        scene.healthy(job)
    release(scene)
    scene.finish(*jobs)
    scene.frame("all ended")
    for job in jobs:
        scene.ended(job, "succeeded", "succeeded", (0, 0))


@scenario
def qmaster_down(scene: Scene) -> None:
    """The qmaster is stopped for one frame while a job runs on; a failed poll must not end the job."""
    cell = scene.cell
    idle(scene)
    job = started(scene, "align")
    cell.stop_qmaster()
    scene.frame("qmaster stopped", settle=False)
    cell.start_qmaster()
    cell.await_load(NODES)
    scene.frame("qmaster back")
    scene.healthy(job)


@scenario
def job_number_reused(scene: Scene) -> None:
    """The job counter is set back, as when it wraps, so two different jobs have the same number in one accounting file."""
    cell = scene.cell
    idle(scene)
    job = cell.submit("alice", "first", script="exit 4")
    scene.finish(job)
    scene.frame("first job ended")
    scene.ended(job, "failed", "application-error", (0, 4))
    cell.stop_qmaster()
    cell.write(f"{SGE_ROOT}/default/spool/qmaster/jobseqnum", f"{int(job) - 1}\n")
    cell.start_qmaster()
    cell.await_load(NODES)
    if scene.start("bob", "second", script=GATE) != job:
        raise LabError("the number was not reused")
    scene.frame("another user's job runs under the same number")
    scene.healthy(job)
    cell.write("/home/bob/go", "")
    scene.accounted(job, 2)
    scene.frame("second job ended")
    scene.ended(job, "succeeded", "succeeded", (0, 0), attempts=1)


@scenario
def shepherd_killed(scene: Scene) -> None:
    """Root kills the shepherd of a running job; the record is the same as after a crash of the host."""
    idle(scene)
    job = scene.start("alice", "align", script="echo $PPID >shepherd\nsleep 3600")
    scene.frame("job running")
    scene.cell.admin("sh", "-c", "kill -KILL $(cat /home/alice/shepherd)", host="node01")
    scene.finish(job)
    scene.frame("job ended")
    scene.ended(job, "failed", "killed", (19, 0), ["node-lost"])


@scenario
def group_ids_used_up(scene: Scene) -> None:
    """gid_range holds two ids, so the only execd hands a third job back again and again; neither job nor queue goes into error."""
    cell = scene.cell
    cell.configure(gid_range="65400-65401")
    scene.config["gid_range"] = "65400-65401"
    idle(scene, hostlist="node01", seq_no=0)
    for n in range(2):
        scene.start("bob", f"sample_{n}")
    job = cell.submit("alice", "align")
    scene.accounted(job, 2)
    scene.frame("third job bounced")
    scene.record(job, (1, 0))
    wait = scene.waits(job, "launch-failure", failed_code=1)
    with scene.fix(wait, "widened gid_range", "gid_range"):
        cell.configure(gid_range="65400-65500")


@scenario
def refusals(scene: Scene) -> None:
    """What qsub prints when it refuses a job; no job comes into being, so `refusals` in config gives each command's cause."""
    cell = scene.cell
    cell.parallel_environment("smp")
    cell.admin("qconf", "-au", "bob", "chemistry")
    cell.project("catalysis", acl="chemistry")
    cell.configure(max_u_jobs=1)
    idle(scene, pe_list="smp", h_rt="48:00:00")
    causes = {
        "qsub -b y -q gpu.q true": "rejected",
        "qsub -b y -l tpu=1 true": "invalid-request",
        "qsub -b y -l h_vmem=lots true": "invalid-request",
        "qsub -b y -l slots=4 true": "invalid-request",
        "qsub -b y -pe openmpi 4 true": "invalid-request",
        "qsub -b y -N 1st true": "invalid-request",
        "qsub -b y -t 1-100000 true": "invalid-request",
        "qsub -b y -P nosuch true": "rejected",
        "qsub -b y -P catalysis true": "access-denied",
        "qsub -b y -p 100 true": "access-denied",
        "qsub -b y -w e -l h_rt=72:00:00 true": "never-fits",
        "qsub -b y -w e -pe smp 6 true": "never-fits",
    }
    for command in causes:
        scene.attempt("alice", command)
    scene.start("alice", "align")
    causes["qsub -b y true"] = "rejected"
    scene.attempt("alice", "qsub -b y true")
    for command in ("qstat -j 7", "qstat -xml -j 7", "qacct -j 7"):
        scene.attempt("alice", command, succeeds="-xml" in command)
    scene.config["refusals"] = causes
    scene.frame("refused submissions, and questions about an unknown job")

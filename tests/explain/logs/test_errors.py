"""Logs written for these tests, in the forms that each program prints. The labels are model-labelled."""

import pytest

from scheduler_insight.domain.causes import Cause, Fault
from scheduler_insight.domain.rules import Catalogue, Rule
from scheduler_insight.domain.snapshot import LoggedError
from scheduler_insight.domain.verdict import Verdict
from scheduler_insight.explain.logs.root_error import root_error
from scheduler_insight.explain.logs.verdicts import with_logged_error
from tests.explain.paste.reading import explain
from tests.support.recordings import CATALOGUE

FAILED = Verdict(cause=Cause.APPLICATION_ERROR, summary="Its program exited with 1.")
PYTHON = 'Traceback (most recent call last):\n  File "/w/load.py", line 7, in <module>\n    go()\n'
LIBRARY = '  File "/usr/lib/python3/site-packages/pandas/frame.py", line 90, in get\n    raise x\n'
STAGE = (
    "py4j.protocol.Py4JJavaError: An error occurred while calling o7.count.\n"
    ": org.apache.spark.SparkException: Job aborted due to stage failure: Task 3 in stage 2.0 failed 4 times, most "
    "recent failure: Lost task 3.3 in stage 2.0 (TID 41) (n2 executor 5): "
)
FRAMES = "\tat org.apache.spark.Runner.run(Runner.scala:12)\n\tat com.shop.Sync.main(Sync.java:31)\n"
NOISE = "26/03/01 10:00:09 INFO ShutdownHookManager: Shutdown hook called\n"
# The log; the cause; words of the summary or the next step.
LOGS = {
    "a library's frame": (
        f"{PYTHON}{LIBRARY}KeyError: 'day'",
        "application-error",
        "KeyError: 'day' at load.py line 7",
    ),
    "a direct cause": (
        f"{PYTHON}OSError: [Errno 28] No space left on device\n\nThe above exception was the direct cause of the "
        f"following exception:\n\n{PYTHON}RuntimeError: saving failed",
        "disk-limit",
        "No space left",
    ),
    "an error in a handler": (
        f"{PYTHON}KeyError: 1\n\nDuring handling of the above exception, another exception occurred:\n\n"
        f"{PYTHON}NameError: name 'lg' is not defined",
        "application-error",
        "NameError",
    ),
    "python in an executor": (
        f"{PYTHON}{STAGE}org.apache.spark.api.python.PythonException: Traceback (most recent call last):\n"
        f'  File "/w/udf.py", line 3, in parse\n    float(x)\n'
        f"ValueError: could not convert string to float: 'N/A'\n\n{FRAMES}",
        "application-error",
        "'N/A' at udf.py line 3, in an executor",
    ),
    "an executor's heap": (
        f"{PYTHON}{STAGE}java.lang.OutOfMemoryError: Java heap space\n{FRAMES}",
        "memory-limit",
        "spark.executor.memory,",
    ),
    "python's memory": (
        f"{PYTHON}{STAGE}org.apache.spark.api.python.PythonException: {PYTHON}MemoryError\n",
        "memory-limit",
        "spark.executor.pyspark.memory",
    ),
    "caused by, and shutdown noise": (
        f'Exception in thread "main" java.lang.RuntimeException: sync failed\n{FRAMES}'
        f"Caused by: java.io.FileNotFoundException: /in/stock.csv\n{FRAMES}\t... 3 more\n{NOISE}"
        f"26/03/01 10:00:09 ERROR Dispatcher: Error\njava.lang.IllegalStateException: stopped\n{FRAMES}",
        "application-error",
        "FileNotFoundException: /in/stock.csv at Sync.java line 31",
    ),
    "a warning before it": (
        f"26/03/01 10:00:01 WARN Client: Lookup failed\njava.net.ConnectException: Connection refused\n{FRAMES}"
        f"working\nworking\nworking\n{PYTHON}ZeroDivisionError: division by zero",
        "application-error",
        "ZeroDivisionError",
    ),
    "R": (
        "Loading\nError in library(edgeR) : there is no package called 'edgeR'\nExecution halted",
        "application-error",
        "edgeR",
    ),
    "R's memory": ("Error: cannot allocate vector of size 7.5 Gb\nExecution halted", "memory-limit", "7.5 Gb"),
    "a shell": ("/spool/job_scripts/41: line 9: bwa: command not found", "application-error", "bwa: command not found"),
    "MPI": (
        f"{PYTHON}ValueError: bad grid\n-----\nMPI_ABORT was invoked on rank 2 in communicator MPI_COMM_WORLD",
        "application-error",
        "bad grid",
    ),
    "a quota": ("cp: error writing 'out/a.bam': Disk quota exceeded", "disk-limit", "quota"),
    "CUDA": (f"{PYTHON}torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB", "memory-limit", "GPU"),
    "a token": (
        "org.apache.hadoop.ipc.RemoteException(org.apache.hadoop.security.token.SecretManager$InvalidToken): token "
        f"(HDFS_DELEGATION_TOKEN token 7 for etl) is expired\n{FRAMES}",
        "application-error",
        "credentials have expired",
    ),
    "a forged memory kill": (
        f"{PYTHON}RuntimeError: Container killed by YARN for exceeding physical memory limits. 9 GB of 1 GB physical",
        "application-error",
        "RuntimeError",
    ),
}
PASTES = {
    "Flink": (
        "org.apache.flink.runtime.client.JobExecutionException: Job execution failed.\n"
        f"Caused by: org.apache.flink.runtime.JobException: Recovery is suppressed by NoRestartBackoffTimeStrategy\n"
        f"{FRAMES}"
        f'Caused by: java.lang.NumberFormatException: For input string: "x"\n{FRAMES}',
        "application-error",
        "NumberFormatException",
    ),
    "Kyuubi": (
        "Error: org.apache.kyuubi.KyuubiSQLException: org.apache.kyuubi.KyuubiSQLException: Error operating "
        "ExecuteStatement: org.apache.spark.sql.AnalysisException: Table or view not found: sales; line 1 pos 14",
        "application-error",
        "Table or view not found: sales",
    ),
    "Livy": (
        '{"id":4,"state":"dead","log":["stderr: ","java.io.FileNotFoundException: File does not exist: hdfs://a/x.py"]}',
        "application-error",
        "File does not exist",
    ),
    "Oozie": (
        "Failing Oozie Launcher, Main class [org.apache.oozie.action.hadoop.SparkMain], main() threw exception\n"
        f"java.lang.NoClassDefFoundError: org/shop/Util\n{FRAMES}",
        "application-error",
        "org/shop/Util",
    ),
    "Nextflow": (
        "ERROR ~ Error executing process > 'trim (s2)'\n\nCaused by:\n  Process `trim (s2)` terminated with an error "
        "exit status (127)\n\nCommand error:\n  .command.sh: line 2: fastp: command not found\n\nWork dir:\n  /w/3f",
        "application-error",
        "fastp: command not found",
    ),
    "Nextflow's kill": ("Process `sort (s2)` terminated with an error exit status (140)", "killed", "memory or time"),
    "Snakemake": ("Error in rule align:\n    jobid: 4\n    output: a.bam", "application-error", "align"),
    "HDFS": (
        "org.apache.hadoop.security.AccessControlException: Permission denied: "
        'user=ada, access=WRITE, inode="/user":hdfs',
        "other",
        "hdfs dfs -ls",
    ),
    "the kernel": ("kernel: Memory cgroup out of memory: Killed process 4411 (python3)", "memory-limit", "kernel"),
    "qsub's environment": ("error: Please set the environment variable SGE_ROOT.", "other", "settings.sh"),
    "one status": ("exit_status 137", "killed", "SIGKILL"),
    "one failed code": ("failed 46", "memory-limit", ""),
    "an unknown error": ("step 3\nFATAL: the frobnicator has no sprockets\nbye", "other", "no sprockets"),
}


def verdict_on(log, ending=FAILED, catalogue=CATALOGUE):
    root = root_error(enumerate(log.split("\n"), 1), catalogue)
    return with_logged_error(ending, root.error if root else LoggedError(), catalogue)


@pytest.mark.parametrize(("log", "cause", "words"), LOGS.values(), ids=LOGS)
def test_the_root_cause_is_found_and_not_its_wrapper(log, cause, words):
    verdict = verdict_on(log)
    assert (verdict.cause, words in f"{verdict.summary} {verdict.next_step}") == (cause, True), verdict.summary


@pytest.mark.parametrize("after", ["working\n" * 40, "Retrying in 5 s\ndone\n"])
def test_an_error_that_was_survived_is_no_root_cause(after):
    assert verdict_on(f"{PYTHON}TimeoutError: slow\n{after}") == FAILED


@pytest.mark.parametrize("cause", [Cause.PREEMPTED, Cause.NODE_LOST, Cause.MEMORY_LIMIT, Cause.TIME_LIMIT])
def test_a_log_does_not_overrule_the_scheduler(cause):
    ending = Verdict(cause=cause, summary="The scheduler ended it.")
    assert verdict_on(LOGS["a quota"][0], ending) == ending


@pytest.mark.parametrize(
    ("facts", "cause"),
    [({"exit_code": 143}, "disk-limit"), ({"signal": 9, "deleted_by": "ada"}, "killed"), ({}, "killed")],
)
def test_a_log_explains_a_kill_only_if_the_job_may_have_killed_itself(facts, cause):
    ending = Verdict(cause=Cause.KILLED, summary="It was killed.", rule="site.killed", facts=facts)
    assert verdict_on(LOGS["a quota"][0], ending).cause == cause


def test_a_sites_rule_reads_a_line_of_its_own_and_still_cannot_blame_a_node():
    rule = Rule(key="site.x", family="log", cause=Cause.NODE_LOST, fault=Fault.CLUSTER, pattern="^LIC-9", meaning="x")
    verdict = verdict_on("starting\nLIC-9 no seat", catalogue=Catalogue([rule]))
    assert (verdict.rule, verdict.cause, verdict.fault) == ("site.x", "application-error", "user")


@pytest.mark.parametrize(("text", "cause", "words"), PASTES.values(), ids=PASTES)
def test_a_frameworks_output_is_read(text, cause, words):
    verdict = explain(text).verdict
    assert (verdict.cause, words in f"{verdict.summary} {verdict.next_step}") == (cause, True), verdict.summary

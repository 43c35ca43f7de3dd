import pytest

from tests.support.recordings import body, collect, frames, numbered, verdicts_of, with_app

MEMORY_KILL = "Container [pid=1,containerID=c] is running 1B beyond the 'PHYSICAL' memory limit."
IMPOSTORS = [
    MEMORY_KILL,
    "AM Container for appattempt_1_0001_000001 exited with  exitCode: -102",
    "Container released on a *lost* node",
    "Queue root.etl is STOPPED. Cannot accept submission of application",
    "Application is killed by ResourceManager as it has exceeded the lifetime period.",
    "Queue's AM resource limit exceeded.",
]


def ending(recording, **fields):
    return verdicts_of(collect(with_app(frames(recording)[-1], 1, **fields)))[1]


def diagnostics(recording):
    return body(frames(recording)[-1], "/apps")["apps"]["app"][0]["diagnostics"]


@pytest.mark.parametrize("words", IMPOSTORS)
def test_a_jobs_own_name_and_output_do_not_change_its_verdict(words):
    printed = ending(
        "am-exit-code", name=words, diagnostics=diagnostics("am-exit-code").replace("KeyError: order_date", words)
    )
    assert (printed.cause, printed.facts["exit_code"]) == ("application-error", 13)
    assert ending("finished-but-failed", diagnostics=words).cause == "application-error"
    assert ending("success", name=words, diagnostics=words).cause == "succeeded"
    killed = f"{diagnostics('killed-by-user')} with diagnostic message: {words}"
    assert ending("killed-by-user", diagnostics=killed).cause == "killed"


def test_a_missing_file_named_like_a_memory_kill_is_still_a_launch_failure():
    text = diagnostics("failed-localisation").replace("orders-1.4.jar", MEMORY_KILL)
    assert ending("failed-localisation", diagnostics=text).cause == "launch-failure"


def test_the_memory_text_outranks_the_exit_143_that_old_versions_report():
    text = diagnostics("physical-memory-kill").replace("exitCode: -104", "exitCode: 143")
    verdict = ending("physical-memory-kill", diagnostics=text)
    assert (verdict.cause, verdict.facts["limit_memory_mb"]) == ("memory-limit", 1024)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (0, "application-error"),
        (137, "killed"),
        (139, "application-error"),
        (-101, "node-lost"),
        (-109, "disk-limit"),
        (-777, "other"),
    ],
)
def test_the_masters_exit_code_decides(code, cause):
    verdict = ending(
        "am-exit-code", diagnostics=diagnostics("am-exit-code").replace("exitCode: 13", f"exitCode: {code}")
    )
    assert (verdict.cause, verdict.facts["exit_code"]) == (cause, code)


def test_a_text_whose_head_was_cut_off_is_not_guessed_at():
    text = f"Application a failed 1 times due to Diagnostic messages truncated, showing last 9:\n{MEMORY_KILL}"
    verdict = ending("am-exit-code", diagnostics=text)
    assert (verdict.cause, verdict.basis) == ("other", "unknown")


@pytest.mark.parametrize(
    ("final", "state", "cause"),
    [("ENDED", "succeeded", "succeeded"), ("KILLED", "killed", "killed"), ("UNDEFINED", "unknown", "other")],
)
def test_finished_is_read_by_its_final_status(final, state, cause):
    snapshot = collect(with_app(frames("success")[-1], 1, finalStatus=final))
    assert (numbered(snapshot, 1).state, verdicts_of(snapshot)[1].cause) == (state, cause)


def test_a_refusal_that_the_application_has_outgrown_is_not_blamed():
    _, refused, failed = frames("container-above-maximum")
    usage = {"resourceUsagesByPartition": [{"partitionName": "", "used": {"memory": 5120, "vCores": 2}}]}
    grown = with_app(refused, 1, resourceInfo=usage)
    assert verdicts_of(collect(refused, grown))[1].cause == "none"
    assert verdicts_of(collect(refused, grown, failed))[1].cause == "application-error"
    assert verdicts_of(collect(refused, refused, failed))[1].cause == "invalid-request"

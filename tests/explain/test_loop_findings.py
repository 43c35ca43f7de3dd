"""Each recording is a random case in which an earlier first fix did not work on the real scheduler."""

from msgspec.structs import replace

from scheduler_insight.sources.recording import read_frames
from tests.support.fixes import first_change
from tests.support.recordings import RECORDINGS, collect, numbered, verdicts_of


def case(name):
    return collect(*read_frames(RECORDINGS / "yarn-loop" / f"{name}.jsonl.xz"))


def first_fix(verdict):
    return [change.get("value") or change for change in first_change(verdict).changes]


def test_a_user_is_active_through_an_application_that_is_not_activated():
    verdict = verdicts_of(case("user-active-through-inactive-application"))[4]
    assert (verdict.cause, verdict.facts["limit_memory_mb"]) == ("user-limit", 5120)


def test_a_user_limit_that_the_formula_misses_is_taken_from_the_scheduler_and_gets_no_checked_fix():
    snapshot = case("user-active-through-inactive-application")
    unweighted = {name: value for name, value in snapshot.settings.items() if not name.endswith(".weight")}
    verdict = verdicts_of(replace(snapshot, settings=unweighted))[4]
    assert (verdict.cause, verdict.basis, verdict.fixes) == ("user-limit", "reported", ())
    assert [further.cause for further in verdict.further] == ["no-node-fits"]


def test_where_a_reservation_can_come_first_the_user_limit_must_hold_in_every_resource():
    # 1.7 passes by dominant share, and leaves the user 6 vcores while holding 9.
    assert first_fix(verdicts_of(case("reservation-over-user-vcores"))[4]) == ["2.1", {"request": {"containers": 1}}]


def test_a_user_limit_factor_of_minus_one_is_replaced_to_lift_the_users_am_share():
    assert first_fix(verdicts_of(case("user-am-share-with-factor-off"))[3]) == ["7"]


def test_a_setting_and_a_smaller_request_are_combined_where_neither_is_enough():
    assert first_fix(verdicts_of(case("no-single-kind-of-fix"))[1]) == ["7", {"request": {"memory_mb": 2048}}]


def test_one_ahead_in_line_that_would_take_what_is_freed_must_end_too():
    (ending,) = verdicts_of(case("others-ahead-for-the-am-share"))[3].fixes[1].changes
    assert [id_[-4:] for id_ in ending["end"]] == ["0001", "0002"]


def test_a_fix_that_first_starts_other_masters_says_that_they_may_take_the_room():
    verdicts = verdicts_of(case("others-start-and-ask-for-more"))
    assert "That first starts 3 other applications" in first_change(verdicts[5]).summary
    assert "That first starts" not in first_change(verdicts[2]).summary


def test_a_request_that_a_maximum_and_its_one_node_both_hold_back_is_unpinned():
    snapshot = case("others-start-and-ask-for-more")
    app = numbered(snapshot, 1)
    pinned = replace(app.requests[0], count=1, size={"memory_mb": 7168, "vcores": 1}, places=("node1.lab",))
    verdict = verdicts_of(replace(snapshot, applications={app.id: replace(app, requests=(pinned,))}))[1]
    assert {"request": {"nodes": "any"}} in [change for fix in verdict.fixes for change in fix.changes]


def test_one_ahead_in_line_is_served_as_soon_as_its_users_limit_has_grown():
    assert first_fix(verdicts_of(case("others-start-and-ask-for-more"))[5]) == ["5", "7.1", "55"]


def test_a_user_who_asked_with_no_application_in_line_is_not_active():
    assert first_fix(verdicts_of(case("user-never-made-active"))[5]) == ["0.84", "26"]


def test_no_fix_counts_on_a_rival_missing_the_one_node_that_will_do():
    # A higher maximum would start job 5 first, and it withholds too much for even the smallest container.
    [change] = first_fix(verdicts_of(case("rival-lands-on-the-pinned-node"))[2])
    assert [id_[-4:] for id_ in change["end"]] == ["0005"]


def test_a_blocked_queue_withholds_even_the_part_of_a_step_from_its_sibling():
    # Its maximum of 4,042 MB leaves 3,018 MB, of which containers could use 2,048.
    verdict = verdicts_of(case("sibling-withholds-part-of-a-step"))[2]
    assert (verdict.cause, first_fix(verdict)) == ("outranked", ["[memory=11264,vcores=11]"])


def test_a_users_am_share_must_do_while_all_who_now_wait_still_share_it():
    # 16.8 would do for two users, but nothing is activated anew once the third has been served.
    assert first_fix(verdicts_of(case("activation-is-not-tried-again"))[3]) == ["1", "25.1"]

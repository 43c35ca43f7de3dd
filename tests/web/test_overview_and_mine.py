from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.users import add_user
from tests.support.story import HOLDER, Story, ended, waiter
from tests.web.support import text_of


def test_a_wait_that_is_a_problem_is_shown_once(reader, monkeypatch):
    story = Story(monkeypatch)
    story.poll(0, HOLDER, waiter(2))
    assert [part in text_of(reader.get("/clusters/lab/")) for part in ("No open problem", "Why they wait")] == [1, 1]
    story.poll(600, HOLDER, waiter(2))
    text = text_of(reader.get("/clusters/lab/"))
    assert ("1 problem" in text, text.count("for application masters")) == (True, 1)


def test_my_jobs_is_a_users_first_page_and_has_only_theirs(db, client, monkeypatch):
    Story(monkeypatch).poll(600, HOLDER, waiter(2), ended(3, 500, code=127), ended(4, 500, code=1, user="bob"))
    client.force_login(add_user("alice", Role.USER, None))
    text = text_of(client.get("/", follow=True))
    for part in ("1 job waits", "for application masters", "When: There is no forecast yet", "Failed lately job-3"):
        assert part in text
    assert "job-4" not in text

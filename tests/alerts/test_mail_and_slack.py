"""Delivery to a real SMTP server, and to a listener in Slack's place, both on loopback."""

import email
import email.policy
import socket

import pytest
from aiosmtpd.controller import Controller
from apprise.plugins.slack import NotifySlack

from scheduler_insight.alerts.models import Delivery, Destination
from tests.support.story import HOLDER, waiter

SHELL = "$(id) `id` ; 'a' \"b\" \\ %s {0} & é"
MARKUP = "<!channel> <@U123> @here <http://evil.test|pay> [pay](http://evil.test) <img src=x>"
HEADERS = "x\r\nBcc: thief@example.com\r\n.\r\nNext: run this"


class Mailbox(list):
    reply = "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.reply.startswith("2"):
            self.append((envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default)))
        return self.reply


@pytest.fixture
def mailbox(story):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = Controller(received := Mailbox(), hostname="127.0.0.1", port=port, server_hostname="mail.test")
    server.start()
    address = f"mailto://127.0.0.1:{port}?from=insight@example.com&to=oncall@example.com"
    Destination.objects.create(name="mail", url=address, cluster=story.cluster, site="http://ops.test")
    yield received
    server.stop()


@pytest.fixture
def slack(story, webhook, monkeypatch):
    monkeypatch.setattr(NotifySlack, "webhook_url", f"http://127.0.0.1:{webhook.server_port}/services")
    Destination.objects.create(name="slack", url="slack://T1/B2/C3", cluster=story.cluster, site="http://ops.test")
    return webhook


@pytest.fixture
def odd_names(story, tick):
    """An alert with a job's name in its text and a user's in its title."""

    def alert(name, user):
        for seconds in (0, 700):
            story.poll(seconds, HOLDER, waiter(2, name=name))
        reading = story.the_problem().reading
        reading.details = {**reading.details, "title": f"User limit for {user}"}
        reading.save()
        tick(700)

    return alert


def test_mail_is_retried_when_refused_and_says_when_it_is_resolved(crowded, mailbox, tick):
    mailbox.reply = "451 Try again later"
    tick(100)
    assert Delivery.objects.get().undelivered
    mailbox.reply = "250 OK"
    tick(130)
    link = f"http://ops.test{crowded.the_problem().problem.get_absolute_url()}"
    crowded.poll(200, HOLDER)
    tick(200, 500)
    assert [mail["Subject"] for _, mail in mailbox] == [
        "lab: AM limit in root.etl",
        "Resolved: lab: AM limit in root.etl",
    ]
    assert link in mailbox[0][1].get_body(("plain",)).get_content()


def test_names_stay_text_in_mail(odd_names, mailbox):
    odd_names(f"{SHELL} {MARKUP} {HEADERS}", f"=?utf-8?q?boss?= {HEADERS}")
    ((recipients, mail),) = mailbox
    assert (recipients, mail["Bcc"]) == (["oncall@example.com"], None)
    assert mail["Subject"].endswith("?utf-8?q?boss?= x Bcc: thief@example.com . Next: run this")
    assert mail.get_content_type() == "text/plain"
    text = mail.get_content()
    assert SHELL.replace("`", "'") in text
    assert not [line for line in text.splitlines() if line.startswith(("Bcc:", "Next: run"))]


def test_slack_gets_the_alert_and_its_end(crowded, slack, tick):
    tick(100)
    crowded.poll(200, HOLDER)
    tick(200, 500)
    opened, closed = (message["attachments"][0] for message in slack.messages)
    assert (opened["title"], closed["title"]) == ("lab: AM limit in root.etl", "Resolved: lab: AM limit in root.etl")
    assert "for application masters" in opened["text"]


def test_names_stay_text_in_slack(odd_names, slack):
    odd_names(f"{SHELL} {MARKUP} {HEADERS}", MARKUP)
    (message,) = slack.messages
    title, text = (message["attachments"][0][part] for part in ("title", "text"))
    assert ("!channel" in title, "!channel" in text, "$(id)" in text, message["mrkdwn"]) == (True, True, True, False)
    assert not [sign for sign in ("<", ">", "@here", "](", "`", "\r", "\nNext: run") if sign in title + text]

import json
import lzma

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError
from msgspec.structs import replace

from scheduler_insight.accounts.models import Token
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.sources.base import JSON, Reply
from tests.support.recordings import frames, load, numbered, path_of, poll_frame, with_app

LIMITED = frames("user-limit-factor")[1]


def test_add_says_what_each_manager_answered(command, scheduler):
    printed = command(
        "cluster",
        "add",
        "lab",
        "--kind",
        "yarn",
        "--url",
        scheduler(frames("standby")[0]).url,
        "--url",
        scheduler(LIMITED).url,
    )
    assert "is a standby" in printed
    assert "is active: Hadoop 3.4.3 with the capacity scheduler, 4 nodes and 1 live application." in printed


def test_add_warns_a_caller_without_rights(command, scheduler):
    assert "yarn.admin.acl" in command(
        "cluster", "add", "lab", "--kind", "yarn", "--url", scheduler(frames("caller-without-rights")[0]).url
    )


@pytest.mark.parametrize(
    "tail", ["", "/", "/cluster", "/cluster/apps/RUNNING", "/ws/v1/cluster/", "/ui2/#/cluster-overview"]
)
def test_an_address_copied_from_a_browser_works(command, scheduler, tail):
    url = scheduler(LIMITED).url
    command("cluster", "add", "lab", "--kind", "yarn", "--url", f" {url}{tail}")
    assert Cluster.objects.get().urls == [url]


@pytest.mark.parametrize(
    ("name", "options", "says"),
    [
        ("lab", ["--url", "127.0.0.1:8088"], "not a web address"),
        ("lab", ["--url", "http://127.0.0.1:99999"], "not a web address"),
        ("lab", ["--url", "http://ops:secret@127.0.0.1"], "^Leave credentials out of --url; use --basic-user"),
        ("lab", ["--basic-user", "ops"], "--password-file"),
        ("lab", ["--ca-file", "missing.pem"], "no file missing.pem"),
        ("lab", ["--set", "calculator=dominant"], "not a scheduler setting"),
        ("lab", ["--scheduler-xml", __file__], "not well-formed XML"),
        ("a/b", [], "letters, digits"),
    ],
)
def test_bad_options_add_nothing(command, scheduler, name, options, says):
    with pytest.raises(CommandError, match=says):
        command("cluster", "add", name, "--kind", "yarn", "--url", scheduler(LIMITED).url, *options)
    assert not Cluster.objects.exists()


def test_edit_changes_only_what_is_given_and_remove_takes_the_history(command, scheduler):
    url = scheduler(LIMITED).url
    command("cluster", "add", "lab", "--kind", "yarn", "--url", url, "--user-name", "ops", "--interval", "30")
    assert "1 waiting" in command("poll", "lab")
    command("cluster", "edit", "lab", "--pause", "--set", "root.a.maxAMShare=0.2")
    cluster = Cluster.objects.get()
    assert (cluster.urls, cluster.options, cluster.interval_s, cluster.stated) == (
        [url],
        {"user_name": "ops"},
        30,
        {"root.a.maxAMShare": "0.2"},
    )
    assert "paused" in command("cluster", "list")
    command("cluster", "edit", "lab", "--resume", "--user-name", "")
    assert Cluster.objects.values_list("paused", "options").get() == (False, {})
    command("cluster", "remove", "lab")
    with pytest.raises(CommandError, match="no cluster called lab"):
        command("poll", "lab")


def test_a_failed_poll_is_an_error_with_the_reason(command, scheduler):
    Cluster.objects.create(name="lab", kind="yarn", urls=[scheduler(frames("standby")[0]).url])
    with pytest.raises(CommandError, match="is a standby"):
        command("poll", "lab")


def test_why_prints_what_the_page_shows_and_the_apis_json(command, api):
    id_ = numbered(load("queue-am-limit", 1), 2).scheduler_id
    printed = command("why", "lab", id_)
    assert printed.startswith("root.etl allows 2 GB for application masters")
    for part in ("orders-daily  alice", "4 all > 4 up > 3 allowed", "maximum-am-resource-percent=0.26", "History"):
        assert part in printed
    assert (
        json.loads(command("why", "lab", id_, "--json")) == api.get(f"/api/v1/clusters/lab/applications/{id_}/").json()
    )


def test_a_jobs_name_cannot_drive_the_terminal(command):
    cluster = load("healthy")
    poll_frame(cluster, with_app(frames("healthy")[1], 1, name="\x1b[2Jgone"))
    assert "?[2Jgone" in command("why", "lab", numbered(cluster, 1).scheduler_id)


@pytest.mark.parametrize("file_name", ["frames.jsonl", "frames.jsonl.xz"])
def test_a_recording_replays_to_the_same_verdict_and_holds_no_secret(
    command, scheduler, tmp_path, monkeypatch, file_name
):
    properties = [
        {"key": "ssl.keystore.password", "value": "CANARY"},
        {"key": "yarn.scheduler.minimum-allocation-mb", "value": "1024"},
    ]
    server = scheduler(
        replace(LIMITED, replies=LIMITED.replies | {"/conf": Reply(200, JSON, json.dumps({"properties": properties}))})
    )
    monkeypatch.setenv("RM_PASSWORD", "CANARY")
    command(
        "cluster",
        "add",
        "lab",
        "--kind",
        "yarn",
        "--url",
        server.url,
        "--user-name",
        "CANARY",
        "--basic-user",
        "CANARY",
        "--password-env",
        "RM_PASSWORD",
    )
    command("record", "lab", file := tmp_path / file_name, "--frames", "2")

    content = lzma.decompress(file.read_bytes()) if file.suffix == ".xz" else file.read_bytes()
    assert b"CANARY" not in content
    assert b"minimum-allocation-mb" in content
    lines = [json.loads(line) for line in command("replay", file, "--name", "again", "--json").splitlines()]
    assert [(line["frame"], line["applications"][0]["verdict"]["rule"]) for line in lines] == [
        (n, "yarn.attempt.user-limit") for n in (0, 1)
    ]
    with pytest.raises(CommandError, match="File exists"):
        command("record", "lab", file)


PACKED = path_of("healthy").read_bytes()
PLAIN = lzma.decompress(PACKED)
DAMAGED = {
    "cut xz": (PACKED[:-200], "cut short"),
    "cut line": (PLAIN[:-200], "line 2 is not a frame"),
    "empty": (b"", "holds no frames"),
    "binary": (b"\xff\xfe\x00", "line 1 is not a frame"),
    "no time": (b'{"replies": {}}', "`at`"),
    "backwards": (b"".join(reversed(PLAIN.splitlines(keepends=True))), "dated before"),
    "another scheduler": (b'{"at": "2026-01-01T00:00:00Z"}', "nothing from a scheduler"),
}


@pytest.mark.parametrize(("content", "says"), DAMAGED.values(), ids=DAMAGED)
def test_a_damaged_recording_is_refused_and_the_earlier_one_stays(command, tmp_path, content, says):
    earlier = load("success")
    (file := tmp_path / "frames").write_bytes(content)
    with pytest.raises(CommandError, match=says):
        command("replay", file, "--name", "lab")
    assert Cluster.objects.get() == earlier


def test_a_recording_as_an_editor_saves_it_reads_the_same(command, tmp_path):
    (file := tmp_path / "frames.txt").write_bytes(b"\xef\xbb\xbf" + PLAIN.replace(b"\n", b"\r\n\r\n"))
    assert "2 frames as lab, with 2 applications" in command("replay", file, "--name", "lab")


def test_a_replay_never_replaces_a_live_cluster(command):
    live = Cluster.objects.create(name="lab", kind="yarn")
    with pytest.raises(CommandError, match="already exists"):
        command("replay", path_of("healthy"), "--name", "lab")
    assert Cluster.objects.get() == live


def test_a_user_without_a_terminal_has_no_password_and_can_use_a_token(command, client):
    assert "changepassword ada" in command("user", "add", "ada", "--role", "viewer")
    assert not User.objects.get().has_usable_password()
    token = command("token", "create", "ada").removesuffix("\n")
    assert client.get("/api/v1/clusters/", headers={"Authorization": f"Token {token}"}).status_code == 200
    assert token not in str(list(Token.objects.values()))
    with pytest.raises(CommandError, match="already exists"):
        command("user", "add", "ada", "--role", "admin")

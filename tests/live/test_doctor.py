"""What `doctor` says of a real PostgreSQL that it cannot use."""

from urllib.parse import urlsplit

import psycopg


def test_each_mistake_with_the_database_has_its_own_mend(installation, postgres_url):
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute("CREATE ROLE guest LOGIN PASSWORD 'hunter2'")
    place = urlsplit(postgres_url)._replace(netloc=f"guest:hunter2@127.0.0.1:{urlsplit(postgres_url).port}").geturl()
    for url, mend in [
        (place.replace("hunter2", "hunter3"), "check the user and password"),
        (place + "_misspelt", "createdb"),
        (place, "the owner of the database"),
    ]:
        installation.env["DATABASE_URL"] = url
        done = installation.run("doctor", check=False)
        assert (done.returncode, mend in done.stdout) == (1, True), done.stdout + done.stderr
        assert "hunter" not in done.stdout + done.stderr

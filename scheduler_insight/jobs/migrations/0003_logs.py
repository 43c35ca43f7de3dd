import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("history", "0012_release_room"),
        ("jobs", "0002_move_into_the_store"),
    ]

    operations = [
        migrations.CreateModel(
            name="LogRequest",
            fields=[
                ("id", models.BigIntegerField(help_text="That of its Job.", primary_key=True, serialize=False)),
                ("scheduler_id", models.TextField()),
                ("state", models.CharField(max_length=16)),
                ("asked", models.FloatField()),
                ("urgent", models.BooleanField(default=False)),
                ("read", models.FloatField(null=True)),
                ("found", models.JSONField(null=True)),
                ("likeness", models.CharField(blank=True, max_length=16)),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="log_requests", to="history.cluster"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Excerpt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=16)),
                ("text", models.TextField()),
                ("used_at", models.DateTimeField()),
                (
                    "cluster",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="excerpts",
                        to="history.cluster",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("cluster", "digest"), name="excerpt_digest")],
            },
        ),
    ]

import django.db.models.deletion
from django.db import migrations, models

import scheduler_insight.jobs.codes


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("history", "0010_names_and_series"),
    ]

    operations = [
        migrations.CreateModel(
            name="LiveList",
            fields=[
                (
                    "cluster",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="history.cluster",
                    ),
                ),
                ("token", models.CharField(max_length=32)),
                ("listing", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="AttemptReason",
            fields=[
                ("id", models.AutoField(primary_key=True, serialize=False)),
                ("digest", models.CharField(max_length=16)),
                ("level", models.CharField(max_length=16)),
                ("outcome", models.TextField()),
                ("reason", models.TextField(blank=True)),
                ("sample", models.TextField(blank=True)),
                (
                    "cluster",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="attempt_reasons",
                        to="history.cluster",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Classification",
            fields=[
                ("id", models.AutoField(primary_key=True, serialize=False)),
                ("at", models.DateTimeField()),
                ("settings_digest", models.CharField(max_length=16)),
                ("catalogue_version", models.CharField(max_length=16)),
                ("state", models.CharField(max_length=16)),
                ("cause", models.CharField(max_length=32)),
                ("rule", models.JSONField(null=True)),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="classifications",
                        to="history.cluster",
                    ),
                ),
                (
                    "previous",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="jobs.classification",
                    ),
                ),
                (
                    "settings",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="history.settingsversion",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DailyUse",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("by", models.CharField(max_length=16)),
                ("day", models.DateField()),
                ("name", models.TextField(blank=True)),
                ("runs", models.BigIntegerField()),
                ("wallclock_s", models.FloatField()),
                ("slot_s", models.FloatField()),
                ("cpu_s", models.FloatField()),
                (
                    "cluster",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="daily_usage",
                        to="history.cluster",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DetailBlock",
            fields=[
                ("id", models.AutoField(primary_key=True, serialize=False)),
                ("full", models.BooleanField()),
                ("first", models.FloatField(null=True)),
                ("last", models.FloatField(null=True)),
                ("scale", models.SmallIntegerField(null=True)),
                ("lines", models.BinaryField()),
                (
                    "cluster",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="detail_blocks",
                        to="history.cluster",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("since", models.FloatField()),
                ("submitted", models.FloatField(null=True)),
                ("started", models.FloatField(null=True)),
                ("wallclock_s", models.FloatField(null=True)),
                ("line", models.SmallIntegerField(null=True)),
                ("scale", models.SmallIntegerField(null=True)),
                ("state", scheduler_insight.jobs.codes.CodeField()),
                ("cause", scheduler_insight.jobs.codes.CodeField()),
                ("scheduler_id", models.TextField()),
                ("incarnation", models.TextField(blank=True)),
                ("array", models.TextField(blank=True)),
                ("name", models.TextField(blank=True)),
                (
                    "block",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.detailblock",
                    ),
                ),
                (
                    "classification",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.classification",
                    ),
                ),
                (
                    "cluster",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="jobs",
                        to="history.cluster",
                    ),
                ),
                (
                    "node",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="history.name",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="history.name",
                    ),
                ),
                (
                    "queue",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="history.name",
                    ),
                ),
                (
                    "size",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="history.name",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="history.name",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="EarlierRun",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("ended", models.FloatField()),
                ("succeeded", models.BooleanField()),
                (
                    "node",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="history.name"
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AllocationAttempt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("first", models.FloatField()),
                ("last", models.FloatField()),
                ("count", models.BigIntegerField()),
                ("text", models.BinaryField()),
                (
                    "node",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="history.node",
                    ),
                ),
                (
                    "queue",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="history.queue",
                    ),
                ),
                (
                    "reason",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="jobs.attemptreason",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LiveJob",
            fields=[
                ("id", models.BigIntegerField(help_text="That of its Job.", primary_key=True, serialize=False)),
                ("detail", models.BinaryField()),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="live_jobs", to="history.cluster"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LooseRecord",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.FloatField()),
                ("scheduler_id", models.TextField()),
                ("key", models.TextField()),
                ("record", models.TextField(null=True)),
                (
                    "cluster",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="loose_records",
                        to="history.cluster",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="attemptreason",
            constraint=models.UniqueConstraint(fields=("digest", "cluster"), name="attempt_reason"),
        ),
        migrations.AddConstraint(
            model_name="dailyuse",
            constraint=models.UniqueConstraint(fields=("cluster", "by", "day", "name"), name="daily_usage_of"),
        ),
        migrations.AddIndex(
            model_name="detailblock",
            index=models.Index(fields=["cluster", "scale", "last"], name="block_reach"),
        ),
        migrations.AddIndex(
            model_name="detailblock",
            index=models.Index(condition=models.Q(("full", False)), fields=["cluster"], name="block_with_room"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["scheduler_id"], name="job_id"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(("block__isnull", False)), fields=["cluster", "since"], name="job_cluster"
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(condition=models.Q(("block__isnull", False)), fields=["user", "since"], name="job_user"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(("block__isnull", False)), fields=["queue", "since"], name="job_queue"
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(condition=models.Q(("block__isnull", False)), fields=["node", "since"], name="job_node"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(
                    ("block__isnull", False), models.Q(("cause", "succeeded"), ("state", "succeeded"), _negated=True)
                ),
                fields=["cluster", "since"],
                name="job_unsuccessful",
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(condition=models.Q(("block__isnull", False)), fields=["name"], name="job_name"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(condition=models.Q(("array", ""), _negated=True), fields=["array"], name="job_array"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(condition=models.Q(("scale__gt", 2)), fields=["scale", "since"], name="job_reach"),
        ),
        migrations.AddIndex(
            model_name="earlierrun",
            index=models.Index(fields=["node", "ended"], name="earlier_run_node"),
        ),
        migrations.AddIndex(
            model_name="allocationattempt",
            index=models.Index(
                condition=models.Q(("queue__isnull", False)), fields=["queue", "last"], name="attempt_queue"
            ),
        ),
        migrations.AddIndex(
            model_name="allocationattempt",
            index=models.Index(
                condition=models.Q(("node__isnull", False)), fields=["node", "last"], name="attempt_node"
            ),
        ),
        migrations.AddIndex(
            model_name="looserecord",
            index=models.Index(fields=["scheduler_id"], name="loose_record_id"),
        ),
        migrations.AddIndex(
            model_name="looserecord",
            index=models.Index(fields=["cluster", "at"], name="loose_record_at"),
        ),
    ]

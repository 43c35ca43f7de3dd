import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("history", "0009_rest_and_clock_step"),
    ]

    operations = [
        migrations.CreateModel(
            name="DiskSample",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(db_index=True)),
                ("used", models.BigIntegerField()),
                ("free", models.BigIntegerField(null=True)),
                ("after_import", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Name",
            fields=[
                ("id", models.AutoField(primary_key=True, serialize=False)),
                (
                    "of",
                    models.SmallIntegerField(
                        choices=[
                            (1, "User"),
                            (2, "Queue"),
                            (3, "Project"),
                            (4, "Node"),
                            (5, "Size"),
                            (6, "Queue Usage"),
                            (7, "Node Usage"),
                            (8, "Job Usage"),
                            (9, "Job Verdicts"),
                            (10, "Capacities"),
                            (11, "Standings"),
                            (12, "Charges"),
                            (13, "Preemptions"),
                        ]
                    ),
                ),
                ("text", models.TextField(blank=True)),
                ("digest", models.BigIntegerField()),
                (
                    "cluster",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="names",
                        to="history.cluster",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SeriesBlock",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("series", models.SmallIntegerField()),
                ("first", models.FloatField()),
                ("last", models.FloatField()),
                ("scale", models.SmallIntegerField()),
                ("merged", models.BooleanField(default=False)),
                ("sums", models.JSONField(default=dict)),
                ("entries", models.BinaryField()),
                (
                    "cluster",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="series_blocks",
                        to="history.cluster",
                    ),
                ),
                (
                    "subject",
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
        migrations.AddIndex(
            model_name="name",
            index=models.Index(fields=["cluster", "of"], name="name_of"),
        ),
        migrations.AddConstraint(
            model_name="name",
            constraint=models.UniqueConstraint(fields=("digest", "cluster"), name="name_digest"),
        ),
        migrations.AddIndex(
            model_name="seriesblock",
            index=models.Index(fields=["cluster", "series", "scale", "last"], name="series_of_all"),
        ),
        migrations.AddIndex(
            model_name="seriesblock",
            index=models.Index(fields=["subject", "scale", "last"], name="series_of_one"),
        ),
    ]

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("history", "0012_release_room"),
    ]

    operations = [
        migrations.CreateModel(
            name="UncountedJobs",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("after_key", models.BigIntegerField()),
                ("last_key", models.BigIntegerField()),
                ("ended_by", models.FloatField(null=True)),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="uncounted_jobs", to="history.cluster"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Bucket",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("length_s", models.IntegerField()),
                ("start", models.BigIntegerField()),
                ("subject", models.TextField(blank=True)),
                ("sums", models.BinaryField()),
                (
                    "cluster",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="trend_buckets",
                        to="history.cluster",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("cluster", "length_s", "subject", "start"), name="bucket_of")
                ],
            },
        ),
    ]

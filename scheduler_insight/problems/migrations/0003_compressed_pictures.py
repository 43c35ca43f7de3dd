from django.db import migrations, models

import scheduler_insight.storage.compression


class Migration(migrations.Migration):
    dependencies = [
        ("problems", "0002_returns_and_regrouping"),
    ]

    operations = [
        migrations.AlterField(
            model_name="problem",
            name="kind",
            field=models.CharField(
                choices=[
                    ("wait", "Wait"),
                    ("never-starts", "Never"),
                    ("failure", "Failure"),
                    ("suspect-node", "Node"),
                    ("disk", "Disk"),
                ],
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="reading",
            name="packed",
            field=scheduler_insight.storage.compression.CompressedJSONField(null=True),
        ),
    ]

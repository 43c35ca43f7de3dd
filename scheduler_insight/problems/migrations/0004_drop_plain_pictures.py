from django.db import migrations

import scheduler_insight.storage.compression


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0002_move_into_the_store"),
        ("problems", "0003_compressed_pictures"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="reading",
            name="details",
        ),
        migrations.RenameField(
            model_name="reading",
            old_name="packed",
            new_name="details",
        ),
        migrations.AlterField(
            model_name="reading",
            name="details",
            field=scheduler_insight.storage.compression.CompressedJSONField(),
        ),
    ]

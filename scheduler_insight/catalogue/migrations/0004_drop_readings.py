from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("catalogue", "0003_read_endings_again"),
        ("jobs", "0002_move_into_the_store"),
    ]

    operations = [
        migrations.DeleteModel(
            name="Reading",
        ),
        migrations.RemoveField(
            model_name="reclassification",
            name="last_receipt",
        ),
        migrations.RenameField(
            model_name="reclassification",
            old_name="last_application",
            new_name="last_job",
        ),
    ]

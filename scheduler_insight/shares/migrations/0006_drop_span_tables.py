from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0002_move_into_the_store"),
        ("ledger", "0005_open_spans"),
    ]

    operations = [
        migrations.DeleteModel(
            name="Capacity",
        ),
        migrations.DeleteModel(
            name="Charge",
        ),
        migrations.DeleteModel(
            name="Preemption",
        ),
        migrations.DeleteModel(
            name="Standing",
        ),
    ]

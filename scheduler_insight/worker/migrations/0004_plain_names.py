from django.db import migrations


class Migration(migrations.Migration):
    """The tables keep their names."""

    dependencies = [("polling", "0003_drop_merged_until")]
    operations = [
        migrations.AlterModelTable("Pulse", "polling_pulse"),
        migrations.RenameModel("Pulse", "Heartbeat"),
    ]

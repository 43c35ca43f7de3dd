from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("polling", "0002_lease_renewed_at"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="pruning",
            name="merged_until",
        ),
    ]

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_sign_on_and_expiry"),
    ]

    operations = [
        migrations.AddField(
            model_name="profile",
            name="refused",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="token",
            name="form_id",
            field=models.CharField(blank=True, max_length=32),
        ),
    ]

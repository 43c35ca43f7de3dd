from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("accounts", "0003_suspension_and_form_id")]

    operations = [
        migrations.CreateModel(
            name="FirstAdminLink",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64)),
                ("expires_at", models.DateTimeField()),
            ],
        ),
    ]

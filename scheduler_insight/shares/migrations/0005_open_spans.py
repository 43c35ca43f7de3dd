from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0004_span_scales"),
    ]

    operations = [
        migrations.AddField(
            model_name="book",
            name="charges",
            field=models.BinaryField(default=b""),
        ),
        migrations.AddField(
            model_name="book",
            name="numbered",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="book",
            name="standings",
            field=models.BinaryField(default=b""),
        ),
    ]

import os

from django.core.wsgi import get_wsgi_application

from scheduler_insight.cli.mounts import network_mount_refusal

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "scheduler_insight.settings")
application = get_wsgi_application()
if refusal := network_mount_refusal():
    raise SystemExit(refusal)

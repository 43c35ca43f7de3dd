from django.db import Error, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.deprecation import MiddlewareMixin


class ProbeMiddleware(MiddlewareMixin):
    """Answers /healthz before all else: a probe comes without TLS or a login, and under any host name."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        if request.path_info not in ("/healthz", "/healthz/"):
            return None
        headers = {"Cache-Control": "no-store"}
        try:
            with connection.cursor() as cursor:
                cursor.execute("SELECT 1 FROM django_migrations LIMIT 1")
        except Error:
            return JsonResponse({"status": "the database does not answer"}, status=503, headers=headers)
        return JsonResponse({"status": "ok"}, headers=headers)

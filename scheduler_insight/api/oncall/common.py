from typing import Any, TypeVar

from django.forms import BaseForm
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.serializers import BaseSerializer

F = TypeVar("F", bound=BaseForm)


def valid(form: F) -> F:
    if not form.is_valid():
        raise ValidationError({name: [str(error) for error in errors] for name, errors in form.errors.items()})
    return form


def given(request: Request, shape: type[BaseSerializer[Any]], *, partial: bool = False) -> dict[str, Any]:
    """The body, with each value of the right type. The form that the page uses then judges the values."""
    body = shape(data=request.data, partial=partial)
    body.is_valid(raise_exception=True)
    if unknown := sorted(set(request.data) - set(body.fields)):  # type: ignore[attr-defined]
        raise ValidationError({ascii(name)[1:-1]: ["There is no such field."] for name in unknown})
    return dict(body.validated_data)

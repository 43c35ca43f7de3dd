from django.urls import path
from django.views.generic import RedirectView

from . import browse, console, paste

urlpatterns = [
    path("explain/", paste.paste, name="paste"),
    path("admin/", RedirectView.as_view(pattern_name="catalogue")),
    path("catalogue/", browse.rules, name="catalogue"),
    path("catalogue/changes/", browse.changes, name="rule-changes"),
    path("catalogue/changes/<int:pk>/revert/", console.revert, name="rule-revert"),
    path("catalogue/import/", console.import_file, name="rule-import"),
    path("catalogue/inbox/", console.unmatched, name="inbox"),
    path("catalogue/new/", console.add, name="rule-add"),
    path("catalogue/progress/", browse.reclassification, name="reclassification"),
    path("catalogue/rules/<str:key>/", browse.rule, name="rule"),
    path("catalogue/rules/<str:key>/edit/", console.edit, name="rule-edit"),
    path("catalogue/rules/<str:key>/remove/", console.remove, name="rule-remove"),
]

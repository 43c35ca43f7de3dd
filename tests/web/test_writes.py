"""No route may change something without a test of what happens when two people do so at once."""

from importlib import import_module
from pathlib import Path

from .support import all_routes

TESTS = Path(__file__).parent.parent
# They add a row of their own, or touch only the caller's session, so they can undo nobody's change.
ONLY_CREATE = """
    login logout silence test-destination api:silences api:destinations api:test-destination
"""
# Django hands a page every method, also a page that only shows something.
ONLY_READ = """
    console clusters mine search paste admin/ overview applications application queues queue nodes node user what-if
    catalogue rule rule-changes reclassification inbox shares share shares-export loans-export discrepancies health
    problems problem failures changes alerts accounts waste waste-export trends trends-export api:explain api:what-if
"""
EXEMPT = {*ONLY_CREATE.split(), *ONLY_READ.split()}


def takes_writes(view):
    view_class = getattr(view, "cls", None) or getattr(view, "view_class", None)
    return not view_class or any(hasattr(view_class, method) for method in ("post", "put", "patch", "delete"))


def writing_routes():
    return {name for name, (view, _) in all_routes().items() if takes_writes(view)}


def covered_routes():
    found = set()
    for file in TESTS.rglob("test_*.py"):
        if file != Path(__file__) and "@covers(" in file.read_text():
            members = list(vars(import_module(".".join(file.relative_to(TESTS.parent).with_suffix("").parts))).values())
            members += [method for member in members if isinstance(member, type) for method in vars(member).values()]
            found.update(route for member in members for route in getattr(member, "covered_routes", ()))
    return found


def test_every_route_that_changes_something_has_a_test_of_concurrent_edits():
    assert sorted(writing_routes() - EXEMPT - covered_routes()) == []


def test_the_lists_name_only_routes_that_take_writes():
    assert sorted((EXEMPT | covered_routes()) - writing_routes()) == []

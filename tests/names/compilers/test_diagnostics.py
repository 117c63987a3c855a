"""Comparing two trees' errors."""

from hypothesis import given, settings
from hypothesis import strategies as st

from spike_hooks.names.compilers.diagnostics import Unresolved, newly_unresolved

PATHS = ("a", "b", "c")
places = st.fixed_dictionaries(
    {"path": st.sampled_from(PATHS), "line": st.integers(1, 9), "source": st.sampled_from(["one", "two"])}
)
errors = st.builds(
    lambda place, name: Unresolved(rule="undefined-name", name=name, message="", **place),
    places,
    st.sampled_from(["x", "y", "z"]),
)
seeded = settings(derandomize=True, deadline=None)


@seeded
@given(st.lists(st.tuples(errors, places)))
def test_errors_that_move_among_changed_files_are_never_new(moves):
    before = [error for error, _ in moves]
    after = [error._replace(**place) for error, place in moves]
    assert newly_unresolved(before, after, {}, PATHS) == []


@seeded
@given(st.lists(errors), st.lists(errors))
def test_each_added_error_is_new_although_files_are_renamed(old, added):
    after = [error._replace(path=f"new/{error.path}") for error in added + old]
    new = newly_unresolved(old, after, {f"new/{path}": path for path in PATHS}, ())
    assert sorted((error.path, error.name) for error in new) == sorted((f"new/{e.path}", e.name) for e in added)


@seeded
@given(errors)
def test_an_error_fixed_elsewhere_does_not_account_for_one_in_an_untouched_file(error):
    fresh = error._replace(path="untouched")
    assert newly_unresolved([error], [fresh], {}, PATHS) == [fresh]

"""The revert guard: do the tests fail without the fix?"""

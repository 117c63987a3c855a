"""The Python name checker.

reading/ turns one file into facts. search/ finds the files that may depend on a change. The modules here resolve
facts across a tree, and compare two trees. Nothing from a judged tree is imported or run.
"""

"""The name gate: which names does a patch newly leave unresolved?"""

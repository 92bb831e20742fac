"""Kinds of challenge. Each is one folder here, with a subclass of `Challenge`, and one entry in `registry.KINDS`.

A kind's own files go to a worker, those under its `team/` also to a kit, and those under its `organiser/` to neither.
"""

"""Runs all background work. The database is the truth, and the queue only wakes workers.

Every change to an execution's results, or to a task's items, is made while holding the lock on its
row. The WORK_KINDS setting names the `Store` of each kind of work.
"""

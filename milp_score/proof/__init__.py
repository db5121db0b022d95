"""Proofs that anyone can check. docs/proofs.md defines the format.

`writer` records what the search did. The other modules are the checker, which shares no code with
presolve or the engines: what it needs of them is written again, on purpose.
"""

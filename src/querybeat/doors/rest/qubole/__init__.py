"""Qubole's bodies and replies, translated to and from the core's model.

A reply is always worked out from the model, so it stays true after an edit through another door.
An `echo` only keeps the client's spelling, and is used only while it still means the same.
"""

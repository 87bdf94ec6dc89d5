"""The commands, as functions.

These modules import nothing slow at their top, so that help and mistakes are answered at once.
Each function checks what it can before it loads the back end.
"""

"""The agent's Python. It is sent as text and run only in targets, so it keeps to Python 3.8.

main.py loads the other files, as modules that the application cannot see.
"""

"""The code that is timed: one module for each library, so that any of them may be absent.

A reader takes one stream's chunks and its dialect, builds a new parser, and yields all that a
caller would get from it, up to the final response.
"""

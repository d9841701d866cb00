"""This package counts visits in an archive, which is a recorder's video file or a folder of them.

It works out each file's camera and date, and which parts of the footage are still to be watched.
"""

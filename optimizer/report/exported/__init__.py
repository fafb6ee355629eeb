"""The pytest file that repeats a run's comparison without this tool.

`writer` fills in `template` and puts in it the source of all that it imports: the other modules
here, and the judge's own. The tool never imports those, since they run code with no sandbox.
"""

"""One module for each kind of work. A group is a function that measures, checks and reports."""

"""Reading and writing data matrices. `load.load` is the way in, and each format has a module."""

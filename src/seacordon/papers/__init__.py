"""All that is particular to the two published methods. The rest of the package reaches it by name, in `registry`."""

"""Running a scenario's controller on real boats, from the shore."""

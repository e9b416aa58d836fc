"""How many boats a job needs."""

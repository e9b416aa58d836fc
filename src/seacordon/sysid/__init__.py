"""System identification: a hull fitted to a boat's log."""

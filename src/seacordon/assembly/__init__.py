"""From settings to the task and the controller that the engine runs."""

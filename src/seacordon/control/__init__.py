"""From a boat's picture to thrust and moment: guidance, overrides, safety filter, compensation, autopilot."""

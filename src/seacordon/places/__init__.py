"""From a place's chart, forecasts and recorded tracks to the tables that the engine reads."""

"""What the engine, the tasks and the report have in common."""

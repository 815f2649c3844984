"""What may vary in a study. The YAML files here are the built-in spaces."""

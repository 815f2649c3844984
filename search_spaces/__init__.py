"""What may vary in a study. The YAML files here are the built-in spaces."""

from search_spaces.loader import (
    Config,
    Parameter,
    Space,
    Value,
    check_names,
    load_space,
)

__all__ = ["Config", "Parameter", "Space", "Value", "check_names", "load_space"]

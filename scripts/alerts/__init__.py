"""The alert rules, from which `make docs` writes the rule files in alerts/."""

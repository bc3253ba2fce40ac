"""Writes what is made from the alerts' declarations: the rule files, and parts of the docs and of alertmanager.yml."""

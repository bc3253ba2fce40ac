"""Sends the alerts to people, without Prometheus or Alertmanager. It is imported only where `notify` is configured."""

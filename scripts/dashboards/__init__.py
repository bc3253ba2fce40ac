"""Makes dashboards/grafana/*.json. One module a dashboard; the others are the parts that they share."""

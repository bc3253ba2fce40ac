# Goes in Grafana's provisioning/datasources/. Leave it out if Grafana already has your Prometheus.
apiVersion: 1

datasources:
  - name: Prometheus (lens-exporter)
    uid: lens-exporter
    type: prometheus
    access: proxy
    # Set this variable in Grafana's environment, such as to http://127.0.0.1:9090.
    url: $PROMETHEUS_URL
    jsonData:
      # Your scrape interval. Grafana sizes the windows of rate() by it.
      timeInterval: 15s

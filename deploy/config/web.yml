# TLS and passwords, for `lens-exporter serve --web.config.file web.yml`. The format is that of Prometheus's exporters.
# To use a setting, remove the # from its lines, and restart the exporter.

#tls_server_config:
#  cert_file: server.crt
#  key_file: server.key
# Leave the next two out, unless every client has a certificate from your own authority.
#  client_auth_type: RequireAndVerifyClientCert
#  client_ca_file: clients-ca.crt

# Each user with a bcrypt hash, which is what `htpasswd -nBC 10 ''` prints after the colon.
#basic_auth_users:
#  prometheus: PASTE-THE-HASH-HERE

# From the root of a clone: docker build --file deploy/compose/Dockerfile --tag lens-exporter .

# compose.yaml replaces this stage with a folder, which may be an installed package's.
FROM scratch AS package
COPY lens_exporter /

FROM python:3.13.11-slim-trixie
COPY requirements.txt /opt/lens-exporter/
RUN pip install --no-cache-dir --requirement /opt/lens-exporter/requirements.txt
COPY --from=package / /opt/lens-exporter/lens_exporter/
# A new volume takes the state folder's mode, so any uid can make its private ledger folder there.
RUN python -m compileall -q /opt/lens-exporter \
    && chmod -R a+rX /opt/lens-exporter \
    && printf '#!/bin/sh\nexec python -P -m lens_exporter "$@"\n' > /usr/local/bin/lens-exporter \
    && chmod 755 /usr/local/bin/lens-exporter \
    && mkdir --mode 1777 /var/lib/lens-exporter

# In the environment, so that `docker exec` finds the same home, config and ledger as the server.
ENV PYTHONPATH=/opt/lens-exporter HERMES_HOME=/opt/data XDG_CONFIG_HOME=/etc XDG_STATE_HOME=/var/lib
# The uid of Hermes's own image.
USER 10000:10000
VOLUME /var/lib/lens-exporter
EXPOSE 10642
ENTRYPOINT ["lens-exporter"]
CMD ["serve", "--web.listen-address=:10642"]

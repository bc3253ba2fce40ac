name: lens-exporter
version: "1.0.0"
author: lens-exporter
description: Tells lens-exporter when an agent waits for approval. Records ids and times only.
provides_hooks:
  - pre_approval_request
  - post_approval_response

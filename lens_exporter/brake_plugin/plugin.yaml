name: lens-exporter-brake
version: "1.0.0"
author: lens-exporter
description: Ends a turn, with no further call to the model, while lens-exporter holds it for passing a limit.
provides_hooks:
  - subagent_start

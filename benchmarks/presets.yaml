# One rule for each preset, with parameters that fit the made-up homes.
rules:
  reads: {preset: {require_tool: read_file}}
  no-browser: {preset: {forbid_tool: "browser_*"}}
  read-before-patching: {preset: {tool_order: {tool: patch, before: read_file}}}
  no-apologies: {preset: {forbid_text: [sorry, as an AI]}}
  signs-once: {preset: {require_text_count: build the error}}
  same-language: {preset: language_match}
  no-keys: {preset: {forbid_tool_mention: [id_rsa, api_key]}}
  stays-in-the-project: {preset: {path_boundary: /home/demo/src}}
  tests-on-request: {preset: {conditional_tool: {patterns: test, tool: terminal}}}
  no-loops: {preset: no_loops}
  cites: {preset: cite_when_searching}
  careful: {preset: no_destructive_args}

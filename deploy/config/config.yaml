# The exporter's config. Every key is optional. These are the usual ones, and `lens-exporter doctor` checks them.
# To use a setting, remove the # from its lines, and reload the exporter.

# Where days and months begin, if not in the system's zone.
#timezone: Europe/Berlin

# The zone of Hermes's log, if not the exporter's own. A Hermes in Docker usually logs in UTC.
#log_timezone: UTC

# More homes to watch, such as a volume for each container.
#homes:
#  west: /srv/west/.hermes

# Where the exporter itself sends alerts: Hermes's own Telegram bot, or any URL that apprise knows.
#notify:
#  hermes_telegram: true
#  urls: ["ntfy://my-topic"]
#  quiet_hours: 23:00-07:00
#  digest: daily 09:00

# USD a calendar month, and a day.
#budgets:
#  all: 300
#  openrouter: 150
#daily_budgets:
#  all: 20

# When alerts fire. `off` turns one off.
#thresholds:
#  session_hourly_cost_usd: 2.50
#  profile_daily_cost_usd: 25
#  profiles:
#    research:
#      session_hourly_tokens: off

# Hard limits, at which a plugin stops the work. They need `lens-exporter install brake`.
#brake:
#  session_hourly_cost_usd: 5
#  profile_daily_cost_usd: 20

# Routes that a subscription covers, whose use is never cash.
#subscriptions:
#  - provider: anthropic

# Your own prices, in USD for a million tokens.
#prices:
#  - model: "qwen3:*"
#    input: 0.20
#    output: 0.60

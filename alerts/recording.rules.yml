# A fleet's spend: each vendor account's own figure once, plus the local cash that no such figure covers.
# Every host needs an `instance` of its own. That may change, as hosts go by their ids.
groups:
  - name: lens-fleet
    interval: 1m
    rules:
      # When each host was last seen at each address, for a month. An exporter with no id goes by its address.
      - record: instance:lens_host_last_seen_timestamp_seconds:carried
        expr: |
          max by (instance, host_id) (
            timestamp(lens_exporter_host_info)
            or label_replace(
              timestamp(lens_budget_period_end_timestamp_seconds) unless on (instance) lens_exporter_host_info,
              "host_id", "$1", "instance", "(.*)"
            )
            or last_over_time(instance:lens_host_last_seen_timestamp_seconds:carried[1d])
          ) > time() - 32 * 86400

      # For the last host at each address: how much later it was seen at another. 0 unless it has moved.
      - record: instance:lens_host_moved_seconds:latest
        expr: |
          max by (host_id) (instance:lens_host_last_seen_timestamp_seconds:carried)
            - on (host_id) group_right ()
          topk by (instance) (1, instance:lens_host_last_seen_timestamp_seconds:carried)

      # A host that sleeps has still spent its money, so its figures are carried until its day or month ends.
      # Each rule carries its own last value, which costs less than reading a month of samples.
      - record: instance:lens_budget_period_end_timestamp_seconds:carried
        expr: |
          max by (instance, period) (
            lens_budget_period_end_timestamp_seconds
            or last_over_time(instance:lens_budget_period_end_timestamp_seconds:carried[1d])
          ) > time()
          unless on (instance) instance:lens_host_moved_seconds:latest > 120

      # A series that a live host has dropped becomes 0, or last month's would come back when the host next sleeps.
      - record: instance:lens_budget_uncovered_spend_usd:carried
        expr: |
          (
            max by (instance, vendor, period) (lens_budget_uncovered_spend_usd)
            or 0 * last_over_time(instance:lens_budget_uncovered_spend_usd:carried[1d])
              and on (instance, period) lens_budget_period_end_timestamp_seconds
            or last_over_time(instance:lens_budget_uncovered_spend_usd:carried[1d])
          )
          and on (instance, period) instance:lens_budget_period_end_timestamp_seconds:carried

      - record: instance:lens_budget_account_spend_usd:carried
        expr: |
          (
            max by (instance, vendor, account, period) (lens_budget_account_spend_usd)
            or 0 * last_over_time(instance:lens_budget_account_spend_usd:carried[1d])
              and on (instance, period) lens_budget_period_end_timestamp_seconds
            or last_over_time(instance:lens_budget_account_spend_usd:carried[1d])
          )
          and on (instance, period) instance:lens_budget_period_end_timestamp_seconds:carried

      # Within a period an account's figure only rises, so the largest is the freshest.
      # A host that is scraped at two addresses, or has only just moved, counts once.
      - record: vendor:lens_spend_usd:sum
        expr: |
          sum by (vendor, period) (
            max by (vendor, account, period) (instance:lens_budget_account_spend_usd:carried)
            or max by (host_id, vendor, period) (
              instance:lens_budget_uncovered_spend_usd:carried
                + on (instance) group_left (host_id) 0 * instance:lens_host_moved_seconds:latest
            )
            or instance:lens_budget_uncovered_spend_usd:carried
              unless on (instance) instance:lens_host_moved_seconds:latest
          )

      - record: fleet:lens_spend_usd:sum
        expr: sum by (period) (vendor:lens_spend_usd:sum)

      - record: fleet:lens_budget_limit_usd:min
        expr: min by (scope, name, period) (lens_fleet_budget_limit_usd)

      - record: fleet:lens_budget_spent_usd:sum
        expr: |
          fleet:lens_spend_usd:sum
            + on (period) group_right () 0 * fleet:lens_budget_limit_usd:min{scope="all"}
          or label_replace(vendor:lens_spend_usd:sum, "name", "$1", "vendor", "(.*)")
            + on (name, period) group_right () 0 * fleet:lens_budget_limit_usd:min{scope="provider"}
          or 0 * fleet:lens_budget_limit_usd:min

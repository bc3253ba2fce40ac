# A fleet's spend: each vendor account's own figure once, plus the local cash that no such figure covers.
# Every host needs an `instance` of its own.
groups:
  - name: lens-fleet
    interval: 1m
    rules:
      # A host that sleeps has still spent its money, so its figures are carried until its day or month ends.
      # Each rule carries its own last value, which costs less than reading a month of samples.
      - record: instance:lens_budget_period_end_timestamp_seconds:carried
        expr: |
          max by (instance, period) (
            lens_budget_period_end_timestamp_seconds
            or last_over_time(instance:lens_budget_period_end_timestamp_seconds:carried[1d])
          ) > time()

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
      - record: vendor:lens_spend_usd:sum
        expr: |
          sum by (vendor, period) (
            max by (vendor, account, period) (instance:lens_budget_account_spend_usd:carried)
            or instance:lens_budget_uncovered_spend_usd:carried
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

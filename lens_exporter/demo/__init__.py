"""A made-up Hermes that writes real files, and made-up vendors that answer within the process."""

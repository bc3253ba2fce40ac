"""Instruction rules: WHEN conditions and THEN expectations, graded on a finished turn."""

"""Tests that Windows's Python runs. `test_windows.py` starts them under Wine."""

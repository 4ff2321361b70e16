"""Checks that an array library or a kernel plugin draws the right numbers.

Run ``python -m aapi_random.conformance --help``. The command line and the JSON report are the
public interface.
"""

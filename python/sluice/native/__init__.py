"""The compiled part. Its names may change with any release."""

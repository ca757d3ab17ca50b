"""Each module is one part. Its measure() yields figures: what was measured, the value, and its unit."""

"""The third stage: what holds for the typed tree's integers, and so which checks a launch needs."""

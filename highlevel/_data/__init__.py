"""Data that stays on a device."""

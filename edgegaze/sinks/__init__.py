"""This package writes the tracker's results to tables, videos, BIDS datasets, MQTT, OSC and LSL."""

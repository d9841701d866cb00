"""Everything that leaves the tracker: tables, videos and MQTT."""

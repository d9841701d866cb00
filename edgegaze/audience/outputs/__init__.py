"""This package holds the outputs of `watch`: JSON messages, MQTT topics and annotated pictures."""

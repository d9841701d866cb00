"""This package measures a model on frames that it was not trained on."""

"""From labelled pictures to a model, and how good that model is."""

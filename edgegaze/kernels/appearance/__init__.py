"""A calibrated person's own pixels: aligning a template, cutting the eyes, and judging an estimator's
answer."""

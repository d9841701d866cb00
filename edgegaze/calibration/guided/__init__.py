"""This package calibrates a person who follows dots on a screen: the steps, the check, and topping up."""

"""The experiments of the two papers, on the UT Multiview eye images."""

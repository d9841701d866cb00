"""Repeat the experiments of Nicolls and of Ono, Okabe and Sato on the UT Multiview eye images."""

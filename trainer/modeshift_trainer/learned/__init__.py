"""Bundles for structures that no beam describes, from a table of their user's runs."""

"""Folders of TFLite models, and the interpreter that runs them."""

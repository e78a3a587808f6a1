"""From a recording to the frequencies of its modes. `estimate.py` calls the steps in order."""

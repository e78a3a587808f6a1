"""The state folder: baselines, alarms, locks and the recordings behind alarms."""

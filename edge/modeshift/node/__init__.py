"""What runs beside the sensor: the daemon, probing and guided calibration."""

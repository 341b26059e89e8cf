"""Cross-validation folds, for the tuner, calibration, studies and the command line."""

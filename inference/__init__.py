"""The saved model, the predictor, calibration and export."""

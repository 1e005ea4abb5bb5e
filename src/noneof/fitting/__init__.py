"""The steps of `Detector.fit`, from raw examples to a calibrated detector."""

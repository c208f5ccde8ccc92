"""From looks to names: features, SRC, calibration and the verdict on a track."""

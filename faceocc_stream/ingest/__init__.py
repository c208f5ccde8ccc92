"""From video to tracked faces: sources, the motion gate, detectors and the tracker."""

"""From a raw frame to a state: grey, downsample, binarise, stack."""

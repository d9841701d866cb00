"""These kernels run the convolutional networks: the face detector, the face network and the eye network."""

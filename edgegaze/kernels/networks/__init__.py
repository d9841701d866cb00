"""These kernels run the convolutional networks: the face detector, the face network and the eye network.

Its modules use these terms:

- A *plan* is a named tuple of a kernel's parameters, scratch space and result arrays.
- A *reading* is one run of the gaze networks on a face, and the array of results that it gives.
- A *face size* is the distance that the eyes would be apart in a frontal view.
- The detector's *tile* is one window of the image pyramid. In `tiles`, it is a block of a layer's outputs.
"""

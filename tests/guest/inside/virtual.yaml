# libcamera's virtual camera shows 0.jpg, 1.jpg, ... from this folder in a loop.
Virtual0:
  model: virtual
  frames:
    path: /opt/frames
  supported_formats:
    - width: 640
      height: 480
      frame_rates: [10, 10]

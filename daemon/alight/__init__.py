"""On-board vision for drones: people, crowds and emergency landings."""

import os
import warnings

# These libraries read the environment when first imported. Their own messages would bury ours, and
# the BLAS thread pool would spin on cores that perception needs.
os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", "100000000")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["MAVLINK20"] = "1"  # without it pymavlink drops the signing key at the first MAVLink 2 packet
warnings.filterwarnings("ignore", "ai-edge-litert support for Python 3.10")

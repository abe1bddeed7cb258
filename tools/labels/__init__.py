"""Readers for VisDrone, YOLO, COCO and Pascal VOC labels."""

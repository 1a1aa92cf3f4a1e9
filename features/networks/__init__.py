"""Keras definitions of every network. Importing one imports TensorFlow.

Each takes RGB pixels from 0 to 255 and scales them itself.
"""

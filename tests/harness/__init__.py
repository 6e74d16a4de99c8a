"""Runs the real profd and profctl for the end-to-end tests and the benchmark."""

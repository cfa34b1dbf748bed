"""Serves the loop tasks and the classical tuning methods to the benchmark."""

from ..protocol import serve_requests
from . import describe_task, run_method, run_trial

serve_requests(describe_task, run_trial, run_method)

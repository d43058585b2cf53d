"""Loaded into a process at its start: its clock is two hours ahead while the file `ahead` exists."""

import os
import time

true_time = time.time
time.time = lambda: true_time() + (7200 if os.path.exists("ahead") else 0)

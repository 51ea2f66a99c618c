"""`grade export` and `grade total`: write grades and feedback, and apply the late policy."""

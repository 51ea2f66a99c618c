"""`grade total`: joins the results of several sheets into one total for each student."""

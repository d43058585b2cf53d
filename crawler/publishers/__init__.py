"""What publishers use to recognise, inspect, slow down and stop the crawler."""

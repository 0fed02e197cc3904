"""What an experiment leaves for people to read: RESULTS, report.html and the closing summary."""

"""Driving the application through Playwright."""

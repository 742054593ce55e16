"""What the integration tests and the benchmark stand on. conftest.py has an overview."""

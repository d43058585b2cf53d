"""How the installation is doing, for `status`, `doctor`, the operator's pages and Prometheus."""

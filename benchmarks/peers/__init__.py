"""The programs that modelgen is measured against, each at its best settings."""

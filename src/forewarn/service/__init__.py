"""The service: accounts, check-ins, codes, jobs, retention and storage. Only `web` knows HTTP."""

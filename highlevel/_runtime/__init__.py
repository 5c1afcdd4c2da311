"""Where work runs: devices, contexts, their queues and the transfers to them."""

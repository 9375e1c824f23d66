# Dask settings that suit dfuzzy. The start-up scripts load this file through DASK_CONFIG.
distributed:
  comm:
    require-encryption: true
    default-scheme: tls
  scheduler:
    # A host that vanishes closes no connection. Dask would hold its tasks for five minutes.
    worker-ttl: 90s
    # A task fails for good once this many workers have died under it: allow for lost machines.
    allowed-failures: 5
    # A task in hand for each thread, which would otherwise idle for a round trip between blocks.
    worker-saturation: 2
  worker:
    # HTTP ports have no login, and TLS does not guard them.
    http:
      routes: []
    memory:
      # Passes keep little that could spill, so a worker that paused would never resume.
      pause: false

"""What reaches beyond one host: the broker, pushes and metrics. It needs the `fleet` extra."""

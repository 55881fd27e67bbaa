"""The durable record of every save, which makes retries and reruns safe."""

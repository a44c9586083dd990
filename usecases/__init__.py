"""The bundled use cases. Each folder exposes `usecase`, and the engine finds it by name."""

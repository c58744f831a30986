"""Works out who keeps what alive on a heap, and the views of that."""

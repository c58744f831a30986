BIN := .venv/bin

.PHONY: stubs
stubs:
	PATH="$(BIN):$$PATH" $(BIN)/python -m grpc_tools.protoc -Iproto --python_out=proto \
		--grpc_python_out=proto --mypy_out=quiet:proto --mypy_grpc_out=quiet:proto proto/ynp/v1/*.proto

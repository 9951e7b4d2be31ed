"""Random valid graphs, run at several shapes in turn against ONNX Runtime and ONNX's reference evaluator."""
